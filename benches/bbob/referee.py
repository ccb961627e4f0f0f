"""One BBOB problem that notes when each target is first reached.

Run as `referee.py FUNCTION INSTANCE FILE`, it is an evaluator for Archipel and keeps FILE current.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import cocoex

DIMENSIONS = 10
BUDGET = 100_000
# COCO's 51 distances from the optimum, from 100 down to 1e-8.
TARGETS = [10 ** (2 - step / 5) for step in range(51)]


class Referee:
    def __init__(self, function: int, instance: int) -> None:
        self.problem = cocoex.BareProblem("bbob", function, DIMENSIONS, instance)
        self.optimum: float = self.problem.best_value()
        self.evaluations = 0
        # The evaluations that each target took, for those reached so far.
        self.hits: list[int] = []
        self.goal = self.optimum + TARGETS[0]

    def score(self, point: Sequence[float]) -> float:
        value: float = self.problem(point)
        self.evaluations += 1
        while value <= self.goal and not self.is_over():
            self.hits.append(self.evaluations)
            self.goal = self.optimum + TARGETS[min(len(self.hits), len(TARGETS) - 1)]
        return value

    def is_over(self) -> bool:
        return len(self.hits) == len(TARGETS) or self.evaluations > BUDGET


def serve(referee: Referee, record: Path) -> None:
    decode = json.JSONDecoder().raw_decode
    written = -1
    for line in sys.stdin:
        request = decode(line)[0]
        score = referee.score(request["parameters"]["x"])
        if len(referee.hits) > written:
            written = len(referee.hits)
            record.write_text(json.dumps(referee.hits))
        os.write(1, b'{"id":%d,"score":%r}\n' % (request["id"], score))


if __name__ == "__main__":
    serve(Referee(int(sys.argv[1]), int(sys.argv[2])), Path(sys.argv[3]))
