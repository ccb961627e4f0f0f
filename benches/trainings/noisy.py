"""How well a search picks among trainings whose loss depends on their seed. See docs/noise.md.

Exits with status 1 unless, at equal calls, `noisy = true` picks at least as well as the same search without it, and
better than Optuna's TPE.
"""

import random
import sys
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Any

import optuna
from replay import SPACES, Learner, Parameters, suggest

sys.path.append(str(Path(__file__).resolve().parents[1] / "quality"))
import local
from local import runner

BUDGETS = [50, 100, 200]
# The true loss of the pick and the calls made, given a learner, a budget and a seed.
Solver = Callable[[Learner, int, int], tuple[float, int]]


def archipel(
    binary: str, noisy: bool, learner: Learner, evaluations: int, seed: int
) -> tuple[float, int]:
    """Without `noisy`, every training gets the same seed."""
    calls = 0

    def reply(request: runner.Json) -> runner.Json:
        nonlocal calls
        calls += 1
        return {"score": learner.curve(request["parameters"], request["seed"])[-1]}

    spec = {
        "seed": seed,
        "problem": {"noisy": noisy, "parameters": learner.space},
        "stop": {"evaluations": evaluations},
    }
    winner = local.search(binary, spec, reply)["best"]["genome"]
    return learner.true_loss(winner), calls


@cache
def study(is_fixed: bool, learner: Learner, seed: int) -> Callable[[int], Parameters]:
    """TPE's best of so many trials. Its users either fix the training's seed, or leave it to chance."""
    chance = random.Random(seed)

    def train(trial: optuna.Trial) -> float:
        values = suggest(trial, learner.space)
        return learner.curve(values, seed if is_fixed else chance.getrandbits(32))[-1]

    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))

    def best_of(trials: int) -> Parameters:
        # Budgets come in rising order, and a longer study begins as a shorter one does.
        search.optimize(train, n_trials=trials - len(search.trials))
        return dict(search.best_params)

    return best_of


def tpe(is_fixed: bool, learner: Learner, trials: int, seed: int) -> tuple[float, int]:
    return learner.true_loss(study(is_fixed, learner, seed)(trials)), trials


def main() -> int:
    parser = runner.comparison_parser(__doc__, [])
    parser.add_argument(
        "curves", type=Path, help="the folder that record.py has filled"
    )
    parser.add_argument("--seeds", type=int, default=100)
    options, claims = parser.parse_args(), []
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    noisy: Solver = partial(archipel, options.archipel, True)
    rivals: dict[str, Solver] = {
        "without noisy": partial(archipel, options.archipel, False),
        "TPE, one seed": partial(tpe, True),
        "TPE, any seed": partial(tpe, False),
    }

    def runs(name: str, solver: Solver, learner: Learner, budget: int) -> list[Any]:
        seeds = range(1001, 1001 + options.seeds)
        key = f"{name}/{learner.name}-{budget}-{options.seeds}"

        def measure() -> list[tuple[float, int]]:
            return [solver(learner, budget, seed) for seed in seeds]

        return list(zip(*runner.cached(options.cache, key, measure), strict=True))

    runner.header("Learner", "Evaluations", "Calls", "noisy", *rivals)
    learners = [Learner(name, options.curves) for name in SPACES]
    for learner, budget in product(learners, BUDGETS):
        name = learner.name
        ours, calls = runs("noisy", noisy, learner, budget)
        # A rival gets as many evaluations as this search made calls, and its own finals on top.
        theirs = {
            rival: runs(rival, solver, learner, max(calls))[0]
            for rival, solver in rivals.items()
        }
        cells = (
            f"{runner.mean_and_error(losses, 3)} ({median(losses):.3f})"
            for losses in [ours, *theirs.values()]
        )
        runner.row(name, budget, max(calls), *cells)
        holds = all(mean(ours) < mean(losses) for losses in theirs.values())
        claims.append((holds, f"the best pick on {name} with {budget} evaluations"))
    return runner.verdict(claims)


if __name__ == "__main__":
    sys.exit(main())
