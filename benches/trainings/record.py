"""Records the learning curves of two learners, once, for the benchmarks here to replay.

Each learner is trained at the points of a Sobol design, with several seeds. A seed picks the
split of the data and the learner's own randomness, so the noise between seeds is real.
"""

import argparse
import os
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

# The learners are too small to gain from threads. This must come before NumPy is loaded.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import lightgbm
import numpy as np
import sklearn
from replay import SPACES, STEPS, Parameters, from_unit
from scipy.stats import qmc
from sklearn import datasets
from sklearn.neural_network import MLPClassifier

# A training that diverges counts as this loss, which is twice that of guessing a digit.
WORST = 4.6


@cache
def split(name: str, rows: int, seed: int) -> tuple[Any, Any, Any, Any]:
    """So many rows to train on, and the rest to validate on."""
    data, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
    data = (data / np.abs(data).max(axis=0).clip(1e-9)).astype(np.float32)
    train, valid = np.split(np.random.default_rng(seed).permutation(len(data)), [rows])
    return data[train], truth[train], data[valid], truth[valid]


def mlp(values: Parameters, seed: int) -> list[float]:
    """The log loss after each epoch of a network with one hidden layer, on digits."""
    rows, truth, valid, valid_truth = split("digits", 400, seed)
    model = MLPClassifier(
        hidden_layer_sizes=(int(values["hidden"]),),
        solver="sgd",
        learning_rate_init=values["learning_rate"],
        momentum=values["momentum"],
        alpha=values["alpha"],
        batch_size=int(values["batch_size"]),
        random_state=np.random.RandomState(seed),
    )
    curve: list[float] = []
    for _ in range(STEPS):
        try:
            model.partial_fit(rows, truth, classes=None if curve else np.arange(10))
        except ValueError:  # The weights are no longer finite.
            break
        chances = model.predict_proba(valid)[np.arange(len(valid)), valid_truth]
        curve.append(float(-np.log(chances.clip(1e-7)).mean()))
    return curve + [WORST] * (STEPS - len(curve))


def boosting(values: Parameters, seed: int) -> list[float]:
    """The log loss after each tree of LightGBM, on the breast cancer data."""
    rows, truth, valid, valid_truth = split("breast_cancer", 280, seed)
    fixed = {"objective": "binary", "num_threads": 1, "verbose": -1, "max_bin": 31}
    train = lightgbm.Dataset(rows, truth)
    history: dict[str, Any] = {}
    lightgbm.train(
        values | fixed | {"seed": seed, "bagging_freq": 1, "num_leaves": 8},
        train,
        STEPS,
        valid_sets=[train.create_valid(valid, valid_truth)],
        callbacks=[lightgbm.record_evaluation(history)],
    )
    return list(history["valid_0"]["binary_logloss"])


# The training, the number of configurations, and the number of seeds.
LEARNERS: dict[str, tuple[Callable[[Parameters, int], list[float]], int, int]] = {
    "mlp": (mlp, 1024, 5),
    "boosting": (boosting, 2048, 10),
}


def record(name: str, folder: Path) -> None:
    train, configurations, seeds = LEARNERS[name]
    space = SPACES[name]
    points = qmc.Sobol(len(space), rng=0).random(configurations)
    with (
        warnings.catch_warnings(action="ignore"),
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        curves = [
            [train(from_unit(space, point), seed) for seed in range(seeds)]
            for point in points
        ]
    losses = np.nan_to_num(np.array(curves, dtype=np.float32), nan=WORST).clip(0, WORST)
    np.savez(folder / f"{name}.npz", points=points, losses=losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the recordings are kept")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.learners:
        if not (options.folder / f"{name}.npz").exists():
            record(name, options.folder)


if __name__ == "__main__":
    main()
