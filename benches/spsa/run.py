"""Archipel beside a well-set SPSA at tuning a model engine. See docs/matches.md.

Exits with status 1 if Archipel's defaults end more than 7 Elo below the optimum.
"""

import random
import sys
from pathlib import Path
from statistics import mean

from engine import BOUND, SPREAD, WEIGHTS, Engine

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

# The last perturbation and the last learning rate. The best pair is chosen with hindsight.
SETTINGS = [(width, rate) for width in (25, 35, 50) for rate in (0.001, 0.002, 0.004)]


def classic_spsa(number: int, games: int, last_width: float, last_rate: float) -> float:
    """Head to head, with the schedules of Fishtest and OpenBench, which are Spall's."""
    engine, chance = Engine(number), random.Random(-number - 1_000)
    centre = [float(weight) for weight in engine.start]
    for game in range(1, games + 1):
        width = last_width * (games / game) ** 0.101
        gain = last_rate * last_width**2 * (1.1 * games / (0.1 * games + game)) ** 0.602
        steps = list(
            zip(centre, chance.choices((-width, width), k=WEIGHTS), strict=True)
        )
        up = [round(weight + step) for weight, step in steps]
        down = [round(weight - step) for weight, step in steps]
        if lead := 2 * engine.play(up, down, chance.random()) - 1:
            centre = [weight + gain * lead / step for weight, step in steps]
    return engine.loss([round(weight) for weight in centre])


def spec_of(
    number: int, games: int, spread: float = SPREAD, versus: bool = True
) -> runner.Json:
    weights = {"type": "int", "min": -BOUND, "max": BOUND, "length": WEIGHTS}
    problem = runner.python_problem(
        Path(__file__).with_name("engine.py"),
        number,
        goal="maximize",
        noisy=True,
        versus=versus,
        parameters={"weights": weights | {"spread": spread}},
    )
    return {
        "seed": number,
        "problem": problem,
        "start": [{"genome": {"weights": Engine(number).start}}],
        "stop": {"evaluations": games},
    }


def archipel(binary: str, spec: runner.Json) -> float:
    result, games = runner.search(binary, spec), spec["stop"]["evaluations"]
    if result["episodes"] > 1.02 * games:
        sys.exit(f"a run played {result['episodes']} games, not {games}")
    return Engine(spec["seed"]).loss(result["best"]["genome"]["weights"])


def main() -> int:
    parser = runner.parser(__doc__)
    parser.add_argument("--games", type=int, nargs="+", default=[5_000, 15_000, 20_000])
    parser.add_argument("--engines", type=int, default=24)
    options = parser.parse_args()
    numbers = range(1, options.engines + 1)
    ours = {
        "defaults": spec_of,
        "a spread of 2": lambda n, games: spec_of(n, games, spread=2),
        "a spread of 60": lambda n, games: spec_of(n, games, spread=60),
        "cmaes": lambda n, games: spec_of(n, games) | runner.islands("cmaes"),
        "without versus": lambda n, games: spec_of(n, games, versus=False),
    }
    runner.header("Tuner", *(f"{games:,} games" for games in options.games))
    last = {}
    for name, make in ours.items():
        losses = [
            [archipel(options.archipel, make(n, games)) for n in numbers]
            for games in options.games
        ]
        runner.row(name, *map(runner.mean_and_error, losses))
        last[name] = mean(losses[-1])
    for setting in SETTINGS:
        losses = [
            [classic_spsa(n, games, *setting) for n in numbers]
            for games in options.games
        ]
        runner.row(f"SPSA {setting}", *map(runner.mean_and_error, losses))
    return runner.verdict([(last["defaults"] <= 7, "the defaults end within 7 Elo")])


if __name__ == "__main__":
    sys.exit(main())
