"""Racing beside fixed numbers of episodes: validated lines after equal steps, on a small board.

The target is the best score with which a fixed number ends. Exits with status 1 unless racing
reaches it in fewer steps, and keeps it, as the median of all the seeds.
"""

import argparse
import math
import os
import sys
import tomllib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

# Episodes and rounds.
Plan = tuple[int, int]
# At each budget: the steps really taken, which overshoot it, and the validated lines.
Curve = list[tuple[float, float]]

FIXED = [(1, 1), (2, 1), (4, 1), (8, 1), (16, 1)]
GROUP = 5


def curve(given: argparse.Namespace, plan: Plan, seed: int) -> Curve:
    """Extending a search equals running it anew, so one run serves every budget."""
    episodes, rounds = plan
    spec = tomllib.loads(f"islands = [{{ {given.island} }}]") | {
        "seed": seed,
        "problem": {
            "kind": "tetris",
            "height": given.height,
            "features": given.features,
        },
        "evaluation": {
            "episodes": episodes,
            "rounds": rounds,
            "validation_episodes": given.games,
        },
    }
    first, *later = (f"--set=stop.steps={steps}" for steps in given.budgets)
    with runner.Lab(given.archipel) as lab:
        results = [lab.run(spec, first)]
        results += [lab.call("extend", 1, "--threads=1", stop) for stop in later]
    return [(one["steps"], one["best"]["validation"]["mean"]) for one in results]


def median_curve(curves: Iterable[Curve]) -> Curve:
    return [
        (median(steps for steps, _ in points), median(lines for _, lines in points))
        for points in zip(*curves, strict=True)
    ]


def steps_to(target: float, points: Curve) -> float:
    """From where on it stays at the target, so that one lucky point is not enough."""
    if points[-1][1] < target:
        return math.inf
    for (more, high), (fewer, low) in pairwise(reversed(points)):
        if low < target:
            # Between two budgets, a score is taken to grow with the logarithm of the steps.
            return fewer * math.pow(more / fewer, (target - low) / (high - low))
    return points[0][0]


def compare(curves: dict[Plan, dict[int, Curve]], racing: Plan, seeds: range) -> float:
    """Prints a row, and returns racing's steps over those of the best fixed number."""
    table = {
        plan: median_curve([runs[seed] for seed in seeds])
        for plan, runs in curves.items()
    }
    best = max(FIXED, key=lambda plan: table[plan][-1][1])
    target = table[best][-1][1]
    fixed = steps_to(target, table[best])
    ratio = steps_to(target, table[racing]) / fixed
    verdict = "not reached" if ratio == math.inf else f"{ratio:.2f}"
    runner.row(
        f"{seeds[0]} to {seeds[-1]}",
        best[0],
        f"{target:.1f}",
        f"{round(fixed, -4):,.0f}",
        verdict,
    )
    return ratio


def main() -> int:
    options = runner.parser(__doc__)
    options.add_argument("--episodes", type=int, default=32, help="when racing")
    options.add_argument("--rounds", type=int, default=5)
    options.add_argument("--island", default="algorithm = 'cem'", help="its keys")
    options.add_argument("--features", default="rich")
    options.add_argument("--height", type=int, default=5)
    options.add_argument("--games", type=int, default=2000, help="for each validation")
    options.add_argument(
        "--budgets", type=float, nargs="+", default=[2.5e5, 5e5, 1e6, 2e6], help="steps"
    )
    options.add_argument("--seed", type=int, default=1, help="the first")
    options.add_argument("--groups", type=int, default=1, help="of five seeds")
    options.add_argument("--jobs", type=int, default=os.cpu_count())
    given = options.parse_args()
    racing = (given.episodes, given.rounds)
    seeds = range(given.seed, given.seed + GROUP * given.groups)
    with ThreadPoolExecutor(given.jobs) as pool:
        curves = {
            plan: dict(
                zip(seeds, pool.map(partial(curve, given, plan), seeds), strict=True)
            )
            for plan in [*FIXED, racing]
        }

    budgets = (f"{steps:,.0f}" for steps in given.budgets)
    runner.header("`episodes`", "`rounds`", *budgets, "Mean at the end")
    for plan, runs in curves.items():
        ends = [points[-1][1] for points in runs.values()]
        end = runner.mean_and_error(ends)
        runner.row(
            *plan, *(f"{lines:.1f}" for _, lines in median_curve(runs.values())), end
        )

    print()
    runner.header("Seeds", "Best fixed", "Lines", "Steps", "Racing's steps over those")
    for first in range(0, len(seeds), GROUP):
        compare(curves, racing, seeds[first : first + GROUP])
    return 0 if compare(curves, racing, seeds) < 1 else 1


if __name__ == "__main__":
    sys.exit(main())
