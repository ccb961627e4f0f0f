"""Racing beside fixed numbers of episodes: validated lines after equal steps, on a small board.

Each figure is the median of five seeds. The last column is the steps that it takes to reach the
score with which the best fixed number ends.
"""

import argparse
import json
import math
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import median

from cli import header, parser, row, timed

FIXED = [(1, 1), (2, 1), (4, 1), (8, 1), (16, 1)]
RACING = [(4, 3), (8, 4), (16, 5)]
BUDGETS = [500_000, 1_000_000, 2_000_000, 4_000_000]


def curve(binary: str, spec: str, seed: int) -> list[float]:
    """One search's validated lines at each budget. Extending it equals running it anew."""
    with tempfile.TemporaryDirectory() as store:
        path = Path(store, "spec.toml")
        path.write_text(spec)
        commands = [["run", str(path), "--seed", str(seed)]] + [["extend", "1"]] * (
            len(BUDGETS) - 1
        )
        options = ["--store", store, "--threads", "1", "--json", "--set"]
        outputs = [
            timed([binary, *command, *options, f"stop.steps={steps}"])[0]
            for command, steps in zip(commands, BUDGETS, strict=True)
        ]
    return [json.loads(output)["best"]["validation"]["mean"] for output in outputs]


def medians(given: argparse.Namespace, episodes: int, rounds: int) -> list[float]:
    spec = f"""
        problem = {{ kind = "tetris", height = 5, features = "{given.features}" }}
        islands = [{{ algorithm = "{given.algorithm}", population = 64 }}]
        evaluation = {{ episodes = {episodes}, rounds = {rounds}, validation_episodes = {given.games} }}
    """
    curves = [curve(given.archipel, spec, given.seed + offset) for offset in range(5)]
    return [median(scores) for scores in zip(*curves, strict=True)]


def steps_to(target: float, scores: list[float]) -> str:
    """Between two budgets, a score is taken to grow with the logarithm of the steps."""
    if scores[0] >= target:
        return f"at most {BUDGETS[0]:,}"
    for (fewer, low), (more, high) in pairwise(zip(BUDGETS, scores, strict=True)):
        if high >= target:
            return f"{round(fewer * math.pow(more / fewer, (target - low) / (high - low)), -4):,.0f}"
    return "not reached"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--algorithm", default="ga")
    options.add_argument("--features", default="rich")
    options.add_argument("--games", type=int, default=1000, help="for each validation")
    options.add_argument("--seed", type=int, default=1, help="the first of the five")
    given = options.parse_args()
    scores = {plan: medians(given, *plan) for plan in FIXED + RACING}
    target = max(scores[plan][-1] for plan in FIXED)
    header(
        "`episodes`",
        "`rounds`",
        *(f"{steps:,}" for steps in BUDGETS),
        f"Steps to {target:.1f}",
    )
    for plan, lines in scores.items():
        row(*plan, *(f"{mean:.1f}" for mean in lines), steps_to(target, lines))


if __name__ == "__main__":
    main()
