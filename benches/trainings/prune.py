"""Pruning beside Optuna's, on recorded learning curves. See docs/trials.md.

Every search gets the same number of epochs, and one split of the data throughout. Its result is
the least loss of the trainings that it has finished within those epochs. With --noisy, each
training has a split of its own, and the result is the winner's loss over all splits.

Exits with status 1 if, one training at a time, it is clearly behind the better of Optuna's pruners.
"""

import argparse
import json
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from replay import SPACES, STEPS, Learner, Parameters, suggest

# In full trainings' worth of epochs.
BUDGETS = (10, 25, 50)
EPOCHS = max(BUDGETS) * STEPS

# For each training in turn: its epochs, and its loss unless it was pruned.
Trainings = list[tuple[int, float | None]]


def search(learner: Learner, seed: int, noisy: bool = False, **settings: Any) -> Any:
    import archipel as ap

    def train(parameters: Parameters, trial: ap.Trial) -> float:
        for loss in learner.curve(parameters, trial.seed if noisy else seed):
            if trial.report(loss):
                break
        return loss

    space = {
        name: (ap.Int if "type" in keys else ap.Real)(
            keys["min"], keys["max"], log=keys.get("log", False)
        )
        for name, keys in learner.space.items()
    }
    return ap.minimize(train, space, seed=seed, noisy=noisy, **settings)


def archipel(learner: Learner, seed: int, **settings: Any) -> Trainings:
    result = search(learner, seed, steps=EPOCHS, **settings)
    rows = result.frame().sort_values("number").itertuples()
    return [(row.steps, None if row.pruned else row.score) for row in rows]


def tpe(learner: Learner, seed: int, pruner: Callable[[], Any]) -> Trainings:
    # Hyperband picks each trial's bracket by the study's name.
    study = optuna.create_study(
        study_name=str(seed),
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=pruner(),
    )
    trainings: Trainings = []

    def train(trial: optuna.Trial) -> float:
        parameters = suggest(trial, learner.space)
        for step, loss in enumerate(learner.curve(parameters, seed), 1):
            trial.report(loss, step)
            if step < STEPS and trial.should_prune():
                trainings.append((step, None))
                raise optuna.TrialPruned
        trainings.append((STEPS, loss))
        return loss

    while sum(steps for steps, _ in trainings) < EPOCHS:
        study.optimize(train, n_trials=1)
    return trainings


OURS = "prune, parallel=1"
PEERS = {
    "TPE, median": partial(tpe, pruner=optuna.pruners.MedianPruner),
    "TPE, Hyperband": partial(
        tpe, pruner=partial(optuna.pruners.HyperbandPruner, max_resource=STEPS)
    ),
}
SOLVERS: dict[str, Callable[[Learner, int], Trainings]] = {
    OURS: partial(archipel, prune=True, parallel=1),
    "parallel=1": partial(archipel, parallel=1),
    "prune": partial(archipel, prune=True),
    "default": archipel,
    **PEERS,
}


def best_losses(trainings: Trainings) -> list[float]:
    spent = np.cumsum([steps for steps, _ in trainings])
    losses = np.array([np.inf if loss is None else loss for _, loss in trainings])
    return [float(losses[spent <= budget * STEPS].min()) for budget in BUDGETS]


def measure(solver: str, learner: Learner, seeds: range, folder: Path) -> Any:
    """By seed and budget. Optuna's results are kept, since they take longest and do not change."""
    path = folder / f"{learner.name} {solver} {optuna.__version__}.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    for seed in seeds:
        if str(seed) not in known:
            known[str(seed)] = best_losses(SOLVERS[solver](learner, seed))
            if solver in PEERS:
                path.write_text(json.dumps(known))
    return np.array([known[str(seed)] for seed in seeds])


def standard_errors(values: Any) -> Any:
    return values.std(axis=0, ddof=1) / np.sqrt(len(values))


def show(solver: str, regrets: Any) -> None:
    cells = zip(regrets.mean(axis=0), standard_errors(regrets), strict=True)
    print(f"  {solver:18}", *(f"{a:.4f} ± {b:.4f}  " for a, b in cells))


def under_noise(learner: Learner, seeds: range, prune: bool) -> Any:
    def loss(seed: int, budget: int) -> float:
        result = search(learner, seed, True, steps=budget * STEPS, prune=prune)
        return learner.true_loss(result.best)

    losses = [[loss(seed, budget) for budget in BUDGETS] for seed in seeds]
    return np.array(losses) - learner.lowest_true_loss()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where record.py has written")
    parser.add_argument("--learners", nargs="+", choices=SPACES, default=SPACES)
    parser.add_argument("--solvers", nargs="+", choices=SOLVERS, default=SOLVERS)
    parser.add_argument("--seeds", type=int, default=120)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument(
        "--noisy", action="store_true", help="only Archipel, with noise"
    )
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Of winners that sit on a bound.
    warnings.simplefilter("ignore", RuntimeWarning)
    seeds = range(options.first_seed, options.first_seed + options.seeds)

    is_behind = False
    for name in options.learners:
        learner = Learner(name, options.folder)
        # The splits differ in how low a loss can get, which says nothing about a search.
        lowest = learner.losses[:, :, -1].min(axis=0)
        floors = np.array([[lowest[seed % len(lowest)]] for seed in seeds])
        print(f"{name}: the loss above the lowest recorded, after {BUDGETS} trainings")
        if options.noisy:
            show("prune", under_noise(learner, seeds, prune=True))
            show("default", under_noise(learner, seeds, prune=False))
            continue
        regrets = {}
        for solver in options.solvers:
            regrets[solver] = measure(solver, learner, seeds, options.folder) - floors
            show(solver, regrets[solver])
        for peer in PEERS.keys() & regrets.keys() if OURS in regrets else ():
            gaps = regrets[OURS] - regrets[peer]
            is_behind |= bool((gaps.mean(axis=0) > 2 * standard_errors(gaps)).any())
    return int(is_behind)


if __name__ == "__main__":
    sys.exit(main())
