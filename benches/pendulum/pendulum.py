"""Gymnasium's Pendulum under a network of 3, 32 and 1 units, which has 161 weights.

Run as a program, it is an evaluator for Archipel. It follows the task's equations itself, several times
as fast as Gymnasium, which judges the results.
"""

import math
import random
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

WEIGHTS = 161
STEPS = 200


def controller(weights: Sequence[float]) -> Callable[[float, float, float], float]:
    """The torque, given the angle's cosine and sine and the speed."""
    hidden, output = np.reshape(weights[:128], (32, 4)), np.array(weights[128:160])
    return lambda *seen: (
        2 * math.tanh(output.dot(np.tanh(hidden.dot((*seen, 1.0)))) + weights[160])
    )


def reward(weights: Sequence[float], seed: int) -> float:
    chance, act, total = random.Random(seed), controller(weights), 0.0
    angle, speed = chance.uniform(-math.pi, math.pi), chance.uniform(-1, 1)
    for _ in range(STEPS):
        torque = act(math.cos(angle), math.sin(angle), speed)
        total -= (
            math.remainder(angle, math.tau) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
        )
        speed = max(-8, min(8, speed + 0.05 * (15 * math.sin(angle) + 3 * torque)))
        angle += 0.05 * speed
    return total


if __name__ == "__main__":
    runner.serve(
        lambda request: {"score": reward(request["parameters"]["net"], request["seed"])}
    )
