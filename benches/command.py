"""Evaluations a second of a trivial Python evaluator: Archipel beside DEAP with multiprocessing.

    pip install deap && cargo build --release && python3 benches/command.py

Both run a genetic algorithm on the sphere in 10 dimensions, with one Python process per core. Each
is timed from its start to its exit, and the table shows the medians of runs that take turns.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

POPULATION = 256
EVALUATOR = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    score = sum(x * x for x in request["parameters"]["x"])
    print(json.dumps({"id": request["id"], "score": score}), flush=True)
"""
SPEC = """
[problem]
kind = "command"
command = [{python}, "sphere.py"]
files = ["sphere.py"]
parameters.x = {{ min = -5.0, max = 5.0, length = 10 }}

[[islands]]
algorithm = "ga"
population = {population}

[stop]
evaluations = {evaluations}
"""


def sphere(point: list[float]) -> tuple[float]:
    return (sum(x * x for x in point),)


def run_deap(evaluations: int, cores: int) -> None:
    base, creator, tools, algorithms = (
        importlib.import_module(f"deap.{name}")
        for name in ("base", "creator", "tools", "algorithms")
    )
    creator.create("Fitness", base.Fitness, weights=(-1.0,))
    creator.create("Individual", list, fitness=creator.Fitness)
    random.seed(1)
    population = [
        creator.Individual(random.uniform(-5, 5) for _ in range(10))
        for _ in range(POPULATION)
    ]
    toolbox = base.Toolbox()
    toolbox.register("evaluate", sphere)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=0.1)
    toolbox.register("select", tools.selTournament, tournsize=3)
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        toolbox.register("map", pool.map)
        # Mutating every child spares DEAP the cost of copies that it would not evaluate.
        _, log = algorithms.eaSimple(
            population, toolbox, 0.5, 1.0, evaluations // POPULATION, verbose=False
        )
    print(json.dumps({"evaluations": sum(log.select("nevals"))}))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str]) -> tuple[float, float]:
    """Evaluations a second, and microseconds of CPU for each over all processes."""
    began, cpu = time.perf_counter(), cpu_seconds()
    output = subprocess.run(command, check=True, capture_output=True).stdout
    seconds, count = time.perf_counter() - began, json.loads(output)["evaluations"]
    return count / seconds, (cpu_seconds() - cpu) / count * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archipel", default="target/release/archipel")
    parser.add_argument("--evaluations", type=int, default=50_000)
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--deap", action="store_true", help="be the DEAP run")
    options = parser.parse_args()
    if options.deap:
        run_deap(options.evaluations, options.cores)
        return

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sphere.py").write_text(EVALUATOR)
        spec = Path(folder, "sphere.toml")
        spec.write_text(
            SPEC.format(
                python=json.dumps(sys.executable),
                population=POPULATION,
                evaluations=options.evaluations,
            )
        )
        flags = ["--json", f"--threads={options.cores}", f"--store={folder}/store"]
        commands = {
            "Archipel": [options.archipel, "run", str(spec), *flags],
            "DEAP": [sys.executable, __file__, "--deap", *sys.argv[1:]],
        }
        rounds = [list(map(measure, commands.values())) for _ in range(options.runs)]

    print("| Tool | Evaluations a second | CPU per evaluation |\n|---|--:|--:|")
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        rate, cpu = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {rate:,.0f} | {cpu:.0f} µs |")


if __name__ == "__main__":
    main()
