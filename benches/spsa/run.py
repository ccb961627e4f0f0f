"""Archipel beside a well-set SPSA at tuning a model engine. See docs/algorithms.md.

Exits with status 1 if Archipel's defaults end further from the optimum.
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, stdev

from engine import BOUND, SPREAD, WEIGHTS, Engine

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
    command = [
        sys.executable,
        str(Path(__file__).resolve().with_name("engine.py")),
        str(number),
    ]
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder) / "engine.toml"
        spec.write_text(f"""
            seed = {number}
            {"" if algorithm == "defaults" else f"islands = [{{ algorithm = '{algorithm}' }}]"}
            start = [{{ genome = {{ weights = {engine.start} }} }}]
            stop.evaluations = {games}
            [problem]
            kind = "command"
            command = {json.dumps(command)}
            files = []
            goal = "maximize"
            noisy = true
            [problem.parameters.weights]
            type = "int"
            min = {-BOUND}
            max = {BOUND}
            length = {WEIGHTS}
            spread = {SPREAD}
        """)
        arguments = ["run", str(spec), "--threads", "1", "--store", folder, "--json"]
        done = subprocess.run(
            [binary, *arguments], capture_output=True, text=True, check=False
        )
    if done.returncode != 0:
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    if result["episodes"] > 1.02 * games:
        sys.exit(f"{algorithm} played {result['episodes']} games, not {games}")
    return engine.loss(result["best"]["genome"]["weights"])


def report(name: str, losses: list[float]) -> float:
    print(
        f"| {name} | {mean(losses):.1f} ± {stdev(losses) / math.sqrt(len(losses)):.1f} |"
    )
    return mean(losses)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--archipel", default="target/release/archipel", help="the binary"
    )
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
