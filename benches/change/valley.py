"""An evaluator: a rotated valley in ten dimensions, a thousand times steeper across than along.

Run as `valley.py NUMBER NOISE`. A parameter `y`, if there is one, adds a term and moves the valley.
"""

import random
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

GENES = 10


class Valley:
    def __init__(self, number: int) -> None:
        chance = random.Random(number)
        self.optimum = [chance.uniform(-3, 3) for _ in range(GENES)]
        # One gene lies beyond the first run's bound in the case that narrows it.
        self.optimum[0] = 4
        self.axes: list[list[float]] = []
        for _ in range(GENES):
            axis = [chance.gauss(0, 1) for _ in range(GENES)]
            for other in self.axes:
                overlap = sum(a * b for a, b in zip(axis, other, strict=True))
                axis = [a - overlap * b for a, b in zip(axis, other, strict=True)]
            length = sum(a * a for a in axis) ** 0.5
            self.axes.append([a / length for a in axis])

    def loss(self, parameters: runner.Json) -> float:
        y = parameters.get("y", 0)
        error = [
            x - best - 0.2 * y
            for x, best in zip(parameters["x"], self.optimum, strict=True)
        ]
        along = (
            sum(a * e for a, e in zip(axis, error, strict=True)) for axis in self.axes
        )
        # The power keeps a quadratic model from being exact.
        bowl = sum(
            1000 ** (at / (GENES - 1)) * abs(z) ** 2.4 for at, z in enumerate(along)
        )
        return float(bowl + ((y - 1) ** 2 if "y" in parameters else 0))


if __name__ == "__main__":
    valley, noise = Valley(int(sys.argv[1])), float(sys.argv[2])

    def reply(request: runner.Json) -> runner.Json:
        luck = random.Random(hash((request["seed"], *request["parameters"]["x"])))
        # With `y` at 0, a genome scores as it did before there was a `y`.
        score = valley.loss(request["parameters"]) - ("y" in request["parameters"])
        return {"score": score + luck.gauss(0, noise)}

    runner.serve(reply)
