"""Evaluations a second of a trivial Python evaluator: Archipel beside DEAP with multiprocessing.

    pip install deap && cargo build --release && python3 benches/command.py

Both run a genetic algorithm on the sphere in 10 dimensions, with one Python process per core. Archipel
is timed from its start to its exit, and DEAP only while it evolves. The table shows the medians of runs that take turns.
"""

import os
from statistics import median

import runner
from deap_peer import POPULATION, best_chunk, deap_rate

EVALUATOR = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    score = sum(x * x for x in request["parameters"]["x"])
    print(json.dumps({"id": request["id"], "score": score}), flush=True)
"""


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
    options = parser.parse_args()
    chunk, generations = best_chunk(options.cores), options.evaluations // POPULATION
    rates: dict[str, list[float]] = {"Archipel": [], "DEAP": []}
    for _ in range(options.runs):
        ours = run_archipel(options.archipel, options.evaluations, options.cores)
        rates["Archipel"].append(ours["evaluations"] / ours["wall_seconds"])
        rates["DEAP"].append(deap_rate(chunk, generations, options.cores))
    runner.header("Tool", "Evaluations a second")
    for name, own in rates.items():
        runner.row(name, f"{median(own):,.0f}")


if __name__ == "__main__":
    main()
