"""Twelve of BBOB's functions as losses under noise, and the solvers that search them."""

import math
import random
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import cocoex
import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "quality"))
import local
from local import runner

FUNCTIONS = [1, 2, 6, 7, 8, 10, 13, 14, 15, 17, 19, 21]
BOUND = 5.0
# The peers' first deviation, which is Archipel's for `cmaes`.
DEVIATION = 2.0
# A lower loss counts as this, so that no one run decides a geometric mean.
LEAST_LOSS = 1e-3

# An episode's score, given the true loss.
NOISES: dict[str, Callable[[float, random.Random], float]] = {
    "normal": lambda loss, luck: loss + luck.gauss(0, 0.5),
    # As a game whose length is exponential.
    "skewed": lambda loss, luck: -luck.expovariate(math.exp(loss)),
    "win-or-lose": lambda loss, luck: luck.random() < 1 / (1 + math.exp(1.5 - loss)),
    # Student's t with two degrees of freedom, whose variance is infinite.
    "heavy-tailed": lambda loss, luck: (
        loss + luck.gauss(0, 0.3) / math.sqrt(luck.expovariate(1))
    ),
}


class Problem:
    """Its loss is log(1 + f / s), where s is a fiftieth of the median of f over the box."""

    def __init__(self, noise: str, dimensions: int, number: int, instance: int) -> None:
        self.function = cocoex.BareProblem("bbob", number, dimensions, instance)
        self.noise, self.dimensions = NOISES[noise], dimensions
        self.seed = 100 * number + instance
        box = np.random.default_rng(0).uniform(-BOUND, BOUND, (1000, dimensions))
        self.unit = median(self.gap(point) for point in box) / 50

    def gap(self, point: Sequence[float]) -> float:
        return float(self.function(point) - self.function.best_value())

    def loss(self, point: Sequence[float]) -> float:
        return max(math.log1p(self.gap(point) / self.unit), LEAST_LOSS)

    def play(self, point: Sequence[float], seed: int) -> float:
        """Two genomes have different luck on one seed."""
        luck = random.Random(hash((seed, *map(float, point))))
        return float(self.noise(self.loss(point), luck))


def archipel(binary: str, problem: Problem, episodes: int, **keys: object) -> float:
    """The true loss of the default search's winner."""
    numbers = {"min": -BOUND, "max": BOUND, "length": problem.dimensions}
    spec = {
        "seed": problem.seed,
        "problem": {"noisy": True, "parameters": {"x": numbers}},
        "stop": {"evaluations": episodes},
    }

    def reply(request: runner.Json) -> runner.Json:
        return {"score": problem.play(request["parameters"]["x"], request["seed"])}

    return problem.loss(local.search(binary, spec | keys, reply)["best"]["genome"]["x"])


def pycma(problem: Problem, episodes: int) -> float:
    """With four times its population. The answer is the mean, and it never stops early."""
    with warnings.catch_warnings(action="ignore"):
        import cma

    options = {"seed": problem.seed, "verbose": -9, "bounds": [-BOUND, BOUND]}
    centre = [0.0] * problem.dimensions
    search = cma.CMAEvolutionStrategy(
        centre, DEVIATION, options | {"popsize_factor": 4}
    )
    while search.countevals < episodes:
        points = search.ask()
        search.tell(points, [problem.play(x, search.countiter) for x in points])
    return problem.loss(search.result.xfavorite)


def cmaes(problem: Problem, episodes: int) -> float:
    """With learning-rate adaptation. The answer is the mean."""
    from cmaes import CMA

    bounds = np.tile([-BOUND, BOUND], (problem.dimensions, 1))
    centre = np.zeros(problem.dimensions)
    search = CMA(centre, DEVIATION, bounds=bounds, seed=problem.seed, lr_adapt=True)
    for generation in range(math.ceil(episodes / search.population_size)):
        points = [search.ask() for _ in range(search.population_size)]
        search.tell([(x, problem.play(x, generation)) for x in points])
    return problem.loss(np.clip(search.mean, -BOUND, BOUND))
