"""DEAP's genetic algorithm on the sphere, set up as fast as we could make it."""

import array
import multiprocessing
import random
import time
from collections.abc import Sequence

DIMENSIONS = 10
POPULATION = 256


def sphere_score(genes: Sequence[float]) -> tuple[float]:
    return (sum(gene * gene for gene in genes),)


def deap_rate(chunk: int, generations: int, cores: int = 2) -> float:
    """Evaluations a second while it evolves, without its start."""
    from deap import algorithms, base, creator, tools

    if not hasattr(creator, "Genome"):
        creator.create("Least", base.Fitness, weights=(-1.0,))
        # DEAP copies an array much faster than a list.
        creator.create("Genome", array.array, typecode="d", fitness=creator.Least)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", sphere_score)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.1, indpb=0.1)
    toolbox.register("select", tools.selTournament, tournsize=3)
    population = [
        creator.Genome(random.uniform(-5, 5) for _ in range(DIMENSIONS))
        for _ in range(POPULATION)
    ]
    with multiprocessing.Pool(cores) as pool:
        toolbox.register("map", pool.map, chunksize=chunk)
        began = time.perf_counter()
        # Every child is changed, so that DEAP's copying buys as many evaluations as it can.
        _, log = algorithms.eaSimple(
            population, toolbox, 0.5, 1.0, generations, verbose=False
        )
        return float(sum(log.select("nevals"))) / (time.perf_counter() - began)


def best_chunk(cores: int = 2) -> int:
    return max([16, 32, 64, 128], key=lambda chunk: deap_rate(chunk, 60, cores))
