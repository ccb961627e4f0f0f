"""A model of a game engine with 40 integer weights, which plays another setting of itself.

Run as `engine.py NUMBER`, it is an evaluator for Archipel.
"""

import random
import sys
from collections.abc import Sequence
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

WEIGHTS = 40
BOUND = 300
SPREAD = 20
START_LOSS = 50
# Equal engines draw 41% of their games.
DRAW_ELO = 150


class Engine:
    def __init__(self, number: int) -> None:
        chance = random.Random(number)
        self.optimum = [chance.randint(-100, 100) for _ in range(WEIGHTS)]
        self.start = [round(chance.gauss(best, SPREAD)) for best in self.optimum]
        self.importance = [10 ** chance.random() for _ in range(WEIGHTS)]
        scale = START_LOSS / self.loss(self.start)
        self.importance = [scale * importance for importance in self.importance]

    def loss(self, weights: Sequence[float]) -> float:
        """Elo below the optimum. Neighbours interact, and too much is worse than too little."""
        total, before = 0.0, weights[-1] - self.optimum[-1]
        for weight, best, importance in zip(
            weights, self.optimum, self.importance, strict=True
        ):
            error = weight - best + 0.3 * before
            total += importance * error * error * (1.2 if error > 0 else 0.8)
            before = weight - best
        return total

    def play(
        self, weights: Sequence[float], opponent: Sequence[float] | None, luck: float
    ) -> float:
        """1, 0.5 or 0, by a `luck` that is uniform from 0 to 1. `None` is the start."""
        theirs = START_LOSS if opponent is None else self.loss(opponent)
        behind = max(-4000, min(self.loss(weights) - theirs, 4000))
        edges = (behind + DRAW_ELO, behind - DRAW_ELO)
        return sum(0.5 for edge in edges if luck < 1 / (1 + 10 ** (edge / 400)))


if __name__ == "__main__":
    engine = Engine(int(sys.argv[1]))

    def reply(request: runner.Json) -> runner.Json:
        weights = request["parameters"]["weights"]
        opponent = request.get("opponent", {}).get("weights")
        # As in real games, an equal seed does not give two different engines equal luck.
        luck = random.Random(hash((request["seed"], *weights))).random()
        return {"score": engine.play(weights, opponent, luck)}

    runner.serve(reply)
