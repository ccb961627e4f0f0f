"""The Python package beside pycma and Optuna, on a trivial function. See docs/python.md.

Exits with status 1 unless it makes 3 times pycma's evaluations a second and 30 times Optuna's, and its
import adds under 50 ms to NumPy's.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import runner

# A pool of threads only slows down matrices this small.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import archipel as ap
import cma
import numpy as np
import optuna

GENES, EVALUATIONS, REPEATS = 10, 20_000, 5
SPACE = {"x": ap.Real(-5, 5, length=GENES)}


def in_process() -> int:
    return ap.minimize(
        lambda p: p["x"] @ p["x"], SPACE, algorithm="cmaes", evaluations=EVALUATIONS
    ).evaluations


def vectorized(population: int, evaluations: int) -> int:
    return ap.minimize(
        lambda p: (p["x"] ** 2).sum(axis=1),
        SPACE,
        algorithm="cmaes",
        population=population,
        evaluations=evaluations,
        vectorized=True,
    ).evaluations


def pycma() -> int:
    """Without bounds, which is its fastest. It begins again whenever it has converged."""
    done = 0
    while done < EVALUATIONS:
        options = {"verbose": -9, "seed": done + 1, "maxfevals": EVALUATIONS - done}
        strategy = cma.CMAEvolutionStrategy([2.0] * GENES, 2, options)
        done += strategy.optimize(lambda x: x @ x).countevals
    return done


def with_optuna() -> int:
    def objective(trial: optuna.Trial) -> float:
        x = np.array([trial.suggest_float(f"x{at}", -5, 5) for at in range(GENES)])
        return float(x @ x)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.CmaEsSampler(seed=1))
    study.optimize(objective, n_trials=EVALUATIONS)
    return EVALUATIONS


def rate(search: Callable[[], int]) -> float:
    began = time.perf_counter()
    return search() / (time.perf_counter() - began)


def import_seconds() -> float:
    code = "import numpy, time; t = time.perf_counter(); import archipel; print(time.perf_counter() - t)"
    return float(runner.timed([sys.executable, "-c", code])[0])


def main() -> int:
    searches: dict[str, Callable[[], int]] = {
        "Archipel": in_process,
        "Archipel, vectorized": partial(vectorized, 10, EVALUATIONS),
        "The same with 1,000 a generation, for a million": partial(
            vectorized, 1000, 10**6
        ),
        "pycma": pycma,
    }
    rates = {
        name: median(rate(search) for _ in range(REPEATS))
        for name, search in searches.items()
    }
    # Once, since it takes minutes.
    rates["Optuna's `CmaEsSampler`"] = slowest = rate(with_optuna)
    runner.header("Tool", "Evaluations a second", "Times pycma's")
    for name, own in rates.items():
        runner.row(name, f"{own:,.0f}", f"{own / rates['pycma']:.2g}")
    added = median(import_seconds() for _ in range(2 * REPEATS + 1))
    return runner.verdict(
        [
            (rates["Archipel"] >= 3 * rates["pycma"], "3 times pycma"),
            (rates["Archipel"] >= 30 * slowest, "30 times Optuna"),
            (added < 0.05, f"the import adds under 50 ms: {1000 * added:.0f}"),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
