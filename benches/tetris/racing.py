"""Racing beside fixed numbers of episodes: validated lines after equal steps, on a small board.

Each figure is the median of seeds 1 to 5. The last column is the steps that it takes to reach the
score with which the best fixed number ends.
"""

import math
from itertools import pairwise
from statistics import median

from cli import header, parser, row, search

FIXED = [(1, 1), (2, 1), (4, 1), (8, 1), (16, 1)]
RACING = [(2, 2), (4, 3), (8, 4)]
BUDGETS = [250_000, 500_000, 1_000_000, 2_000_000]


def score(binary: str, algorithm: str, episodes: int, rounds: int, steps: int) -> float:
    spec = f"""
        problem = {{ kind = "tetris", height = 6, features = "bcts" }}
        islands = [{{ algorithm = "{algorithm}", population = 64 }}]
        evaluation = {{ episodes = {episodes}, rounds = {rounds}, validation_episodes = 600 }}
        stop.steps = {steps}
    """
    results = [search(binary, spec, seed) for seed in range(1, 6)]
    return float(median(result["best"]["validation"]["mean"] for result in results))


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
    options.add_argument("--algorithm", default="cem")
    given = options.parse_args()
    scores = {
        plan: [
            score(given.archipel, given.algorithm, *plan, steps) for steps in BUDGETS
        ]
        for plan in FIXED + RACING
    }
    target = max(scores[plan][-1] for plan in FIXED)
    header(
        "`episodes`",
        "`rounds`",
        *(f"{steps:,}" for steps in BUDGETS),
        f"Steps to {target:.0f}",
    )
    for plan, lines in scores.items():
        row(*plan, *(f"{mean:.0f}" for mean in lines), steps_to(target, lines))


if __name__ == "__main__":
    main()
