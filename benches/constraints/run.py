"""Archipel on pymoo's G problems. See docs/search-quality.md.

Exits with status 1 if the defaults solve less than three quarters of them.
"""

import math
import sys
from pathlib import Path
from statistics import median

from problem import TOLERANCE, Problem

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

BUDGET = 2000
SEEDS = range(1, 6)
# G2, G20 and G22 have more than 15 variables.
NUMBERS = [number for number in range(1, 25) if number not in (2, 20, 22)]


def archipel(binary: str, solver: str, number: int, seed: int) -> int | None:
    problem, script = Problem(number), Path(__file__).with_name("problem.py")
    with runner.Lab(binary) as lab:
        record = lab.folder / "solved"
        spec = runner.width(solver) | {
            "seed": seed,
            "problem": runner.python_problem(
                script, record, number, **problem.settings()
            ),
            "stop": {"evaluations": BUDGET, "target": problem.optimum + TOLERANCE},
        }
        lab.run(spec)
        return int(record.read_text()) if record.exists() else None


def main() -> int:
    solvers = ["parallel-1", "defaults"]
    options = runner.comparison_parser(__doc__, solvers).parse_args()

    def cost(solver: str, number: int, seed: int) -> float:
        def run() -> int | None:
            return archipel(options.archipel, solver, number, seed)

        found = runner.cached(options.cache, f"{solver}/g{number}-{seed}", run)
        return found if found and found <= BUDGET else math.inf

    runner.header("Solver", "Runs solved", "Median evaluations", "Mostly unsolved")
    claims = []
    for solver in options.solvers:
        costs = {n: [cost(solver, n, seed) for seed in SEEDS] for n in NUMBERS}
        runs = [one for row in costs.values() for one in row]
        solved = sum(one < math.inf for one in runs)
        missed = [f"G{n}" for n in NUMBERS if median(costs[n]) == math.inf]
        runner.row(solver, f"{solved} of {len(runs)}", median(runs), ", ".join(missed))
        if solver == "defaults":
            claims.append((4 * solved >= 3 * len(runs), "three quarters are solved"))
    return runner.verdict(claims)


if __name__ == "__main__":
    sys.exit(main())
