"""Evaluations a second of a trivial Python evaluator: Archipel beside DEAP with multiprocessing.

    pip install deap && cargo build --release && python3 benches/command.py

Both run a genetic algorithm on the sphere in 10 dimensions, with one Python process per core. Each
is timed from its start to its exit, and the table shows the medians of runs that take turns.
"""

import importlib
import json
import multiprocessing
import os
import random
import sys
from statistics import median

import runner

POPULATION = 256
EVALUATOR = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    score = sum(x * x for x in request["parameters"]["x"])
    print(json.dumps({"id": request["id"], "score": score}), flush=True)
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


def run_archipel(binary: str, evaluations: int, cores: int) -> runner.Json:
    with runner.Lab(binary) as lab:
        evaluator = lab.folder / "sphere.py"
        evaluator.write_text(EVALUATOR)
        parameters = {"x": {"min": -5.0, "max": 5.0, "length": 10}}
        spec = {
            "problem": runner.python_problem(
                evaluator, files=[evaluator.name], parameters=parameters
            ),
            "islands": [{"algorithm": "ga", "population": POPULATION}],
            "stop": {"evaluations": evaluations},
        }
        return lab.run(spec, threads=cores)


def main() -> None:
    parser = runner.parser(__doc__)
    parser.add_argument("--evaluations", type=int, default=50_000)
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--deap", action="store_true", help="be the DEAP run")
    options = parser.parse_args()
    if options.deap:
        run_deap(options.evaluations, options.cores)
        return

    results: dict[str, list[runner.Json]] = {"Archipel": [], "DEAP": []}
    for _ in range(options.runs):
        ours = run_archipel(options.archipel, options.evaluations, options.cores)
        results["Archipel"].append(ours)
        results["DEAP"].append(runner.call(sys.executable, *sys.argv, "--deap"))

    print("| Tool | Evaluations a second | CPU per evaluation |\n|---|--:|--:|")
    for name, runs in results.items():
        rate = median(run["evaluations"] / run["wall_seconds"] for run in runs)
        cpu = median(run["cpu_seconds"] / run["evaluations"] for run in runs)
        runner.row(name, f"{rate:,.0f}", f"{1e6 * cpu:.0f} µs")


if __name__ == "__main__":
    main()
