"""What the default search's models cost. See docs/search-quality.md.

Exits with status 1 if a trivial evaluator takes over twice as long as with `portfolio`, which has no
models, or a search step over 10 ms an evaluation.
"""

import sys
from collections.abc import Iterator
from statistics import median

import runner

EVALUATOR = """
import json, math, sys
for line in sys.stdin:
    request = json.loads(line)
    x = request["parameters"]["x"]
    print(json.dumps({"id": request["id"], "score": %s}), flush=True)
"""
FUNCTIONS = {
    "sphere": "sum(v * v for v in x)",
    "Rosenbrock": "sum(100 * (b - a * a) ** 2 + (a - 1) ** 2 for a, b in zip(x, x[1:]))",
    "Rastrigin": "sum(v * v + 10 - 10 * math.cos(math.tau * v) for v in x)",
}
SEEDS = range(1, 6)


def seconds(
    binary: str, function: str, seed: int, evaluations: int, solver: str = "defaults"
) -> float:
    """From the command's start to its exit, on all cores."""
    with runner.Lab(binary) as lab:
        script = lab.folder / "sim.py"
        script.write_text(EVALUATOR % FUNCTIONS[function])
        parameters = {"x": {"min": -5.0, "max": 5.0, "length": 10}}
        search: runner.Json = runner.width(solver)
        if solver == "portfolio":
            search = {"islands": [{"algorithm": solver}]}
        spec = search | {
            "seed": seed,
            "problem": runner.python_problem(script, parameters=parameters),
            "stop": {"evaluations": evaluations},
        }
        return float(lab.run(spec, threads=None)["wall_seconds"])


def claims(binary: str) -> Iterator[tuple[bool, str]]:
    budgets = [500, 2000, 20_000]
    runner.header(
        "Function",
        "100,000, over `portfolio`",
        *(f"ms each, of {budget} one at a time" for budget in budgets),
    )
    for function in FUNCTIONS:
        ratio = median(
            seconds(binary, function, seed, 100_000)
            / seconds(binary, function, seed, 100_000, "portfolio")
            for seed in SEEDS
        )
        costs = [
            median(seconds(binary, function, s, budget, "parallel-1") for s in SEEDS)
            * 1000
            / budget
            for budget in budgets
        ]
        runner.row(function, *(f"{figure:.2f}" for figure in [ratio, *costs]))
        yield ratio <= 2 and max(costs) < 10, function


if __name__ == "__main__":
    options = runner.parser(__doc__).parse_args()
    sys.exit(runner.verdict(list(claims(options.archipel))))
