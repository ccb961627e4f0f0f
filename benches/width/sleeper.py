"""A rotated ellipsoid in 8 dimensions whose evaluations take uneven time.

Run as `sleeper.py SEED SIGMA`, it is an evaluator for Archipel.
"""

import json
import math
import random
import sys
import time
from collections.abc import Sequence

GENES = 8
MEAN_SECONDS = 0.3


class Ellipsoid:
    """Its curvatures span a factor of a million."""

    def __init__(self, seed: int, sigma: float) -> None:
        luck, self.sigma = random.Random(seed), sigma
        self.optimum = [luck.uniform(-4, 4) for _ in range(GENES)]
        self.axes: list[list[float]] = []
        while len(self.axes) < GENES:
            axis = [luck.gauss(0, 1) for _ in range(GENES)]
            for other in self.axes:
                overlap = dot(axis, other)
                axis = [a - overlap * b for a, b in zip(axis, other, strict=True)]
            self.axes.append([a / math.hypot(*axis) for a in axis])

    def evaluate(self, point: Sequence[float]) -> tuple[float, float]:
        """The score, and the seconds that it took."""
        normal = random.Random(repr(list(point))).gauss(
            -(self.sigma**2) / 2, self.sigma
        )
        seconds = MEAN_SECONDS * math.exp(normal)
        time.sleep(seconds)
        offset = [x - best for x, best in zip(point, self.optimum, strict=True)]
        terms = (
            1e6 ** (at / (GENES - 1)) * dot(offset, a) ** 2
            for at, a in enumerate(self.axes)
        )
        return sum(terms), seconds


def dot(a: Sequence[float], b: Sequence[float]) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))


if __name__ == "__main__":
    ellipsoid = Ellipsoid(int(sys.argv[1]), float(sys.argv[2]))
    for request in map(json.loads, sys.stdin):
        score, slept = ellipsoid.evaluate(request["parameters"]["x"])
        reply = {"id": request["id"], "score": score, "metrics": {"slept": slept}}
        print(json.dumps(reply), flush=True)
