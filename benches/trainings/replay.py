"""Replays the learning curves that record.py has recorded, so a training costs no time."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

Parameters = dict[str, float]
Space = dict[str, dict[str, Any]]

STEPS = 40
# As in a spec's `[problem.parameters]`.
SPACES: dict[str, Space] = {
    "mlp": {
        "learning_rate": {"min": 1e-3, "max": 2.0, "log": True},
        "momentum": {"min": 0.0, "max": 0.98},
        "alpha": {"min": 1e-4, "max": 3.0, "log": True},
        "hidden": {"min": 8, "max": 96, "log": True, "type": "int"},
        "batch_size": {"min": 32, "max": 256, "log": True, "type": "int"},
    },
    "boosting": {
        "learning_rate": {"min": 0.02, "max": 1.5, "log": True},
        "min_data_in_leaf": {"min": 2, "max": 80, "log": True, "type": "int"},
        "feature_fraction": {"min": 0.05, "max": 1.0},
        "bagging_fraction": {"min": 0.3, "max": 1.0},
        "lambda_l2": {"min": 0.01, "max": 100.0, "log": True},
    },
}


def from_unit(space: Space, point: Sequence[float]) -> Parameters:
    """The parameters at a point of the unit cube."""
    values = {}
    for (name, keys), share in zip(space.items(), map(float, point), strict=True):
        low, high = keys["min"], keys["max"]
        log = keys.get("log")
        value = low * (high / low) ** share if log else low + (high - low) * share
        values[name] = round(value) if keys.get("type") == "int" else value
    return values


def to_unit(space: Space, values: Parameters) -> list[float]:
    point = []
    for name, keys in space.items():
        scale = math.log if keys.get("log") else float
        low, high = scale(keys["min"]), scale(keys["max"])
        point.append((scale(values[name]) - low) / (high - low))
    return point


def suggest(trial: Any, space: Space) -> Parameters:
    """The parameters of one of Optuna's trials."""
    values = {}
    for name, keys in space.items():
        method = trial.suggest_int if keys.get("type") == "int" else trial.suggest_float
        values[name] = method(
            name, keys["min"], keys["max"], log=keys.get("log", False)
        )
    return values


class Learner:
    """Any parameters train as the nearest recorded configuration did."""

    def __init__(self, name: str, folder: Path | str) -> None:
        path = Path(folder, f"{name}.npz")
        if not path.exists():
            sys.exit(f"{path} is missing: run benches/trainings/record.py {folder}")
        with np.load(path) as recording:
            self.points = recording["points"]
            # By configuration, seed and step.
            self.losses = recording["losses"].astype(float)
        self.name = name
        self.space = SPACES[name]

    def nearest(self, parameters: Parameters) -> int:
        offsets = self.points - to_unit(self.space, parameters)
        return int(np.square(offsets).sum(axis=1).argmin())

    def curve(self, parameters: Parameters, seed: int) -> list[float]:
        """The validation loss after each step. Any seed stands for one of the recorded ones."""
        curves = self.losses[self.nearest(parameters)]
        return list(map(float, curves[seed % len(curves)]))

    def true_loss(self, parameters: Parameters) -> float:
        """The last loss, in the mean over all recorded seeds."""
        return float(self.losses[self.nearest(parameters), :, -1].mean())

    def lowest_true_loss(self) -> float:
        return float(self.losses[:, :, -1].mean(axis=1).min())
