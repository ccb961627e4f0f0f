"""Archipel beside Optuna's TPE and random search on three pipelines. See docs/search-quality.md.

Exits with status 1 if, one evaluation at a time, it is behind TPE or not ahead of random search.
"""

import sys
from pathlib import Path
from statistics import mean

import optuna
from pipelines import PIPELINES, objective

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

BUDGET = 80
SEEDS = range(1, 21)
SAMPLERS = {"tpe": optuna.samplers.TPESampler, "random": optuna.samplers.RandomSampler}


def suggest(trial: optuna.Trial, space: runner.Json) -> runner.Json:
    values: runner.Json = {}
    for name, keys in space.items():
        conditions = keys.get("when", {}).items()
        if any(values.get(parent) not in wanted for parent, wanted in conditions):
            continue
        if "choices" in keys:
            values[name] = trial.suggest_categorical(name, keys["choices"])
        elif "type" in keys:
            values[name] = trial.suggest_int(name, keys["min"], keys["max"])
        else:
            values[name] = trial.suggest_float(name, keys["min"], keys["max"], log=True)
    return values


def best_loss(binary: str, solver: str, name: str, seed: int) -> float:
    space = PIPELINES[name].space
    if solver in SAMPLERS:
        study = optuna.create_study(sampler=SAMPLERS[solver](seed=seed))
        loss = objective(name, seed)
        study.optimize(lambda trial: loss(suggest(trial, space)), n_trials=BUDGET)
        return float(study.best_value)
    script = Path(__file__).with_name("pipelines.py")
    spec = runner.width(solver) | {
        "seed": seed,
        "problem": runner.python_problem(script, name, seed, parameters=space),
        "stop": {"evaluations": BUDGET},
    }
    result = runner.search(binary, spec)
    if result["evaluations"] > BUDGET:
        sys.exit(f"{solver} made {result['evaluations']} evaluations, not {BUDGET}")
    return float(result["best"]["search_score"])


def main() -> int:
    solvers = ["parallel-1", *SAMPLERS]
    options = runner.comparison_parser(__doc__, solvers).parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    def measure(solver: str, name: str, seed: int) -> float:
        def run() -> float:
            return best_loss(options.archipel, solver, name, seed)

        return float(runner.cached(options.cache, f"{solver}/{name}-{seed}", run))

    runner.header("Pipeline", "Solver", "Loss", "Over Archipel's, seed for seed")
    claims = []
    for name in PIPELINES:
        losses = {
            s: [measure(s, name, seed) for seed in SEEDS] for s in options.solvers
        }
        for solver, own in losses.items():
            if solver == "parallel-1" or "parallel-1" not in losses:
                runner.row(name, solver, f"{mean(own):.2f}", "")
                continue
            gaps = [a - b for a, b in zip(own, losses["parallel-1"], strict=True)]
            runner.row(name, solver, f"{mean(own):.2f}", runner.mean_and_error(gaps, 2))
            gap, error = runner.estimate(gaps)
            errors = gap / error
            text = f"{name}: {errors:.1f} standard errors ahead of {solver}"
            claims.append((errors > (-1 if solver == "tpe" else 2), text))
    return runner.verdict(claims)


if __name__ == "__main__":
    sys.exit(main())
