"""Archipel's defaults beside pymoo's NSGA-II. See docs/objectives.md.

Exits with status 1 unless their hypervolume is at least 0.98 of pymoo's on each problem and ahead in the
median, and Archipel's own figure for it is moocore's.
"""

import sys
import time
from argparse import Namespace
from functools import partial
from math import isclose
from statistics import median

import moocore
import numpy as np
from problems import (
    BIOBJECTIVE,
    CONSTRAINED,
    DTLZ,
    MANY,
    ZDT,
    problem_of,
    runner,
    spec_of,
)
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize

EVALUATIONS = 5000
Front = list[list[float]]


def pymoo(name: str, seed: int) -> Front:
    """With its defaults: 100 parents, which is also the size of Archipel's archive."""
    result = minimize(problem_of(name), NSGA2(), ("n_eval", EVALUATIONS), seed=seed)
    return [] if result.F is None else list(result.F.tolist())


def archipel(binary: str, name: str, seed: int, evaluations: int) -> Front:
    spec = spec_of(name) | {"seed": seed, "stop": {"evaluations": evaluations}}
    result = runner.search(binary, spec)
    front = [list(member["scores"].values()) for member in result["front"]]
    theirs = moocore.hypervolume(front, ref=list(result["reference"].values()))
    if not isclose(result["hypervolume"], theirs, rel_tol=1e-9):
        sys.exit(f"{name}: hypervolume {result['hypervolume']}, and moocore's {theirs}")
    return front


def volumes(solvers: list[list[Front]]) -> list[float]:
    """Each solver's median. The reference lies a tenth of the range beyond the worst scores of the
    median front of any solver, so that no solver's is 0 and one stray point does not decide."""
    worst = np.max([np.median([np.max(f, 0) for f in s if f], 0) for s in solvers], 0)
    best = np.min([np.min(front, 0) for s in solvers for front in s if front], 0)
    reference = worst + 0.1 * (worst - best)
    return [
        median(moocore.hypervolume(f, ref=reference) if f else 0 for f in fronts)
        for fronts in solvers
    ]


def ratios(options: Namespace, name: str, seeds: range) -> list[float]:
    """Our hypervolume at each budget, over pymoo's at its whole one."""
    peer = [
        runner.cached(options.cache, f"{name}-{seed}", partial(pymoo, name, seed))
        for seed in seeds
    ]
    ours = [
        [archipel(options.archipel, name, seed, budget) for seed in seeds]
        for budget in options.budgets
    ]
    theirs, *own = volumes([peer, *ours])
    return [volume / theirs for volume in own]


def compare_speed(binary: str) -> None:
    """Ours is timed from start to exit, and pymoo without its imports."""
    budget = 200_000
    spec = {
        "problem": {"kind": "function", "function": "zdt1", "dimensions": 30},
        "stop": {"evaluations": budget},
    }
    ours = median(runner.search(binary, spec)["wall_seconds"] for _ in range(5))
    began = time.perf_counter()
    minimize(problem_of("zdt1"), NSGA2(), ("n_eval", budget), seed=1)
    theirs = time.perf_counter() - began
    print(f"ZDT1: {budget / ours:,.0f} evaluations a second,", end=" ")
    print(f"{theirs / ours:.1f} times pymoo's {budget / theirs:,.0f}")


def main() -> int:
    parser = runner.comparison_parser(__doc__, [])
    parser.add_argument("--seeds", type=int, nargs=2, default=[1, 7])
    parser.add_argument(
        "--problems", nargs="+", default=ZDT + DTLZ + CONSTRAINED + MANY
    )
    parser.add_argument("--budgets", nargs="+", type=int, default=[EVALUATIONS, 2500])
    parser.add_argument("--biobj", action="store_true", help="COCO's suite instead")
    parser.add_argument("--speed", action="store_true", help="time ZDT1 instead")
    options = parser.parse_args()
    if options.speed:
        compare_speed(options.archipel)
        return 0
    first, last = options.seeds
    seeds = range(first, first + 1 if options.biobj else last + 1)
    runner.header("Problem", *(f"{budget:,} evaluations" for budget in options.budgets))
    rows = []
    for name in BIOBJECTIVE if options.biobj else options.problems:
        rows.append(ratios(options, name, seeds))
        runner.row(name, *(f"{ratio:.3f}" for ratio in rows[-1]))
    columns = list(zip(*rows, strict=True))
    runner.row("Median", *(f"{median(column):.3f}" for column in columns))
    runner.row("Ahead on", *(sum(one > 1 for one in column) for column in columns))
    claims = [(median(columns[0]) > 1, "ahead in the median")]
    if not options.biobj:
        claims.append((min(columns[0]) >= 0.98, "at least 0.98 on each problem"))
    return runner.verdict(claims)


if __name__ == "__main__":
    sys.exit(main())
