"""Archipel beside a well-set SPSA at tuning a model engine. See docs/search-quality.md.

Exits with status 1 if Archipel's defaults end further from the optimum.
"""

import math
import random
import sys
from pathlib import Path
from statistics import mean, stdev

from engine import BOUND, SPREAD, WEIGHTS, Engine

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

# The last perturbation and the last learning rate. The best pair is chosen with hindsight.
SETTINGS = [(width, rate) for width in (25, 35, 50) for rate in (0.002, 0.004, 0.008)]


def classic_spsa(number: int, games: int, last_width: float, last_rate: float) -> float:
    """With Spall's schedules: exponents of 0.602 and 0.101, and an offset of a tenth of the run."""
    engine, chance, pairs = Engine(number), random.Random(-number - 1_000), games // 2
    centre = [float(weight) for weight in engine.start]
    for pair in range(1, pairs + 1):
        width = last_width * (pairs / pair) ** 0.101
        gain = last_rate * last_width**2 * (1.1 * pairs / (0.1 * pairs + pair)) ** 0.602
        steps = list(
            zip(centre, chance.choices((-width, width), k=WEIGHTS), strict=True)
        )
        up = engine.play(
            [round(weight + step) for weight, step in steps], chance.random()
        )
        down = engine.play(
            [round(weight - step) for weight, step in steps], chance.random()
        )
        if up != down:
            centre = [weight + gain * (up - down) / step for weight, step in steps]
    return engine.loss([round(weight) for weight in centre])


def archipel(binary: str, number: int, games: int, algorithm: str) -> float:
    engine = Engine(number)
    weights = {"type": "int", "min": -BOUND, "max": BOUND, "length": WEIGHTS}
    problem = runner.python_problem(
        Path(__file__).with_name("engine.py"),
        number,
        goal="maximize",
        noisy=True,
        parameters={"weights": weights | {"spread": SPREAD}},
    )
    spec = runner.islands(algorithm) | {
        "seed": number,
        "problem": problem,
        "start": [{"genome": {"weights": engine.start}}],
        "stop": {"evaluations": games},
    }
    result = runner.search(binary, spec)
    if result["episodes"] > 1.02 * games:
        sys.exit(f"{algorithm} played {result['episodes']} games, not {games}")
    return engine.loss(result["best"]["genome"]["weights"])


def report(name: str, losses: list[float]) -> float:
    print(
        f"| {name} | {mean(losses):.1f} ± {stdev(losses) / math.sqrt(len(losses)):.1f} |"
    )
    return mean(losses)


def main() -> int:
    parser = runner.parser(__doc__)
    parser.add_argument("--games", type=int, default=20_000)
    options = parser.parse_args()
    numbers = range(1, 9)
    print("| Tuner | Elo below the optimum |\n|---|--:|")
    ours = [
        report(
            name, [archipel(options.archipel, n, options.games, name) for n in numbers]
        )
        for name in ("defaults", "cmaes")
    ]
    theirs = [
        report(
            f"SPSA {setting}",
            [classic_spsa(n, options.games, *setting) for n in numbers],
        )
        for setting in SETTINGS
    ]
    print(f"defaults over the best SPSA: {ours[0] / min(theirs):.2f}")
    return 0 if ours[0] <= min(theirs) else 1


if __name__ == "__main__":
    sys.exit(main())
