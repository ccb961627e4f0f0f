"""The optimisers that Archipel is measured against. Each call is one attempt, from a fresh start."""

# mypy: disable-error-code="import-not-found, import-untyped"

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from referee import BUDGET, DIMENSIONS, Referee

Objective = Callable[[Sequence[float]], float]
Peer = Callable[[Objective, int], None]


class OverError(Exception):
    """The last target is reached, or the budget is spent."""


def pycma(objective: Objective, seed: int) -> None:
    """Restarts with a doubling population, set up as in COCO's own example."""
    with warnings.catch_warnings(action="ignore"):
        import cma

    random = np.random.default_rng(seed)
    options = {"seed": seed, "verbose": -9}
    cma.fmin2(
        objective, lambda: random.uniform(-4, 4, DIMENSIONS), 2, options, restarts=9
    )


def scipy_de(objective: Objective, seed: int) -> None:
    """A generation at a time, with a tolerance that lets it reach the last target."""
    from scipy.optimize import differential_evolution

    bounds = [(-5, 5)] * DIMENSIONS
    differential_evolution(
        objective, bounds, tol=0, atol=1e-10, updating="deferred", rng=seed
    )


def pygmo(name: str, population: int, **settings: float) -> Peer:
    def attempt(objective: Objective, seed: int) -> None:
        import pygmo as pg

        class Problem:
            def fitness(self, point: Any) -> tuple[float]:
                return (objective(point),)

            def get_bounds(self) -> tuple[list[int], list[int]]:
                return [-5] * DIMENSIONS, [5] * DIMENSIONS

        algorithm = pg.algorithm(getattr(pg, name)(seed=seed, **settings))
        algorithm.evolve(pg.population(Problem(), population, seed=seed))

    return attempt


PEERS: dict[str, Peer] = {
    "pycma": pycma,
    "pygmo-sade": pygmo("sade", 50, gen=BUDGET, ftol=1e-10, xtol=1e-10),
    "pygmo-sga": pygmo("sga", 50, gen=BUDGET),
    # Its default schedule ends hot, after 1,000 evaluations. This one takes 20,000 and ends cold.
    "pygmo-sa": pygmo(
        "simulated_annealing", 1, Ts=10, Tf=1e-9, n_T_adj=50, n_range_adj=4
    ),
    "scipy-de": scipy_de,
}


def run_peer(name: str, function: int, instance: int) -> list[int]:
    referee = Referee(function, instance)

    def objective(point: Sequence[float]) -> float:
        if referee.is_over():
            raise OverError
        return referee.score(point)

    seed = 1000 * instance
    try:
        while True:
            seed += 1
            PEERS[name](objective, seed)
    except OverError:
        return referee.hits
