"""Functions whose importances can be worked out, since they are cheap.

Each takes a dict of arrays, in which a choice is its option's index and an inactive parameter has any value.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Columns = dict[str, Any]


@dataclass
class Function:
    name: str
    #: As a spec's `[problem.parameters]`. The options of a choice are 0, 1, 2 and so on.
    space: dict[str, dict[str, Any]]
    score: Callable[[Columns], Any] = field(repr=False)

    def sample(self, count: int, random: np.random.Generator) -> Columns:
        """Uniform on each parameter's own scale."""
        return {
            name: values(own, random.random(count)) for name, own in self.space.items()
        }

    def truth(self, count: int = 400_000) -> dict[str, float]:
        """Each parameter's share of the total Sobol indices, by Jansen's estimator."""
        random = np.random.default_rng(0)
        first, second = self.sample(count, random), self.sample(count, random)
        before = self.score(first)
        effects = {
            name: np.mean((self.score(first | {name: second[name]}) - before) ** 2)
            for name in self.space
        }
        return {
            name: float(one / sum(effects.values())) for name, one in effects.items()
        }

    def spread(self) -> float:
        """The standard deviation of the better half of the space, by which noise is measured."""
        scores = self.score(self.sample(20_000, np.random.default_rng(0)))
        return float(np.std(scores[scores <= np.median(scores)]))


def values(parameter: dict[str, Any], positions: Any) -> Any:
    if "choices" in parameter:
        return np.floor(positions * len(parameter["choices"])).astype(int)
    is_whole = parameter.get("type") == "int"
    low, high = parameter["min"] - is_whole / 2, parameter["max"] + is_whole / 2
    if parameter.get("log"):
        own = low * (high / low) ** positions
    else:
        own = low + (high - low) * positions
    return np.round(own) if is_whole else own


def reals(count: int, low: float, high: float) -> dict[str, dict[str, Any]]:
    return {f"x{at}": {"min": low, "max": high} for at in range(count)}


def matrix(p: Columns, count: int) -> Any:
    return np.stack([p[f"x{at}"] for at in range(count)], axis=-1)


def ishigami(p: Columns) -> Any:
    return np.sin(p["x0"]) * (1 + 0.1 * p["x2"] ** 4) + 7 * np.sin(p["x1"]) ** 2


def sobol_g(p: Columns) -> Any:
    a = np.array([0, 1, 4.5, 9, 99, 99])
    return ((np.abs(4 * matrix(p, 6) - 2) + a) / (1 + a)).prod(axis=-1)


def friedman(p: Columns) -> Any:
    wave = 10 * np.sin(np.pi * p["x0"] * p["x1"])
    return wave + 20 * (p["x2"] - 0.5) ** 2 + 10 * p["x3"] + 5 * p["x4"]


def branin(p: Columns) -> Any:
    x, y = 15 * p["x0"] - 5, 15 * p["x1"]
    valley = y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x)


def hartmann(p: Columns) -> Any:
    widths = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = 1e-4 * np.array(
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    )
    squares = (widths * (matrix(p, 3)[..., None, :] - centres) ** 2).sum(axis=-1)
    return -np.exp(-squares) @ np.array([1, 1.2, 3, 3.2])


def rosenbrock(p: Columns) -> Any:
    x = matrix(p, 4)
    return (100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2).sum(
        axis=-1
    )


def ellipsoid(p: Columns) -> Any:
    return (matrix(p, 10) - 1) ** 2 @ 1.5 ** np.arange(10)


def machine(p: Columns) -> Any:
    """Like the error of a support vector machine, which is level where it learns nothing."""
    c, gamma = np.log10(p["C"]), np.log10(p["gamma"])
    linear = 1.5 + np.maximum(-c - 1, 0)
    radial = 0.3 * (gamma + 2 + 0.4 * c) ** 2 + np.maximum(-c, 0)
    polynomial = 0.3 + 0.4 * np.abs(p["degree"] - 3) + 0.5 * np.maximum(-c, 0)
    return np.tanh(np.choose(p["kernel"], [linear, radial, polynomial]) / 3)


def network(p: Columns) -> Any:
    """Like a network's loss, whose best rate depends on the optimizer and the batch."""
    momentum = np.where(p["optimizer"] == 0, p["momentum"], 0.9)
    best = np.choose(p["optimizer"], [-1.5, -3.0, -3.3]) + 0.15 * np.log2(
        p["batch"] / 64
    )
    miss = np.log10(p["rate"]) - best
    size = 0.6 / p["layers"] + 0.8 * (p["dropout"] - 0.2) ** 2
    return (
        np.log1p(miss**2 * np.where(miss > 0, 1.5, 0.5)) + size + (momentum - 0.9) ** 2
    )


def switches(p: Columns) -> Any:
    costs = np.array([0, 2, 3, 1])[p["a"]] + 1.5 * p["b"] * (1 + p["c"])
    return costs + np.array([0.5, 0, 1])[p["d"]] + 2 * (p["x"] - 0.3 * p["b"]) ** 2


def choice(options: int) -> dict[str, Any]:
    return {"choices": list(range(options))}


REPORTED = [
    Function("Ishigami", reals(4, -np.pi, np.pi), ishigami),
    Function("Sobol's g", reals(6, 0, 1), sobol_g),
    Function("Friedman", reals(8, 0, 1), friedman),
    Function("Branin", reals(4, 0, 1), branin),
    Function("Hartmann", reals(5, 0, 1), hartmann),
    Function("Rosenbrock", reals(5, -2, 2), rosenbrock),
    Function("Ellipsoid", reals(10, -5, 5), ellipsoid),
    Function(
        "Machine",
        {
            "kernel": choice(3),
            "C": {"min": 1e-3, "max": 1e3, "log": True},
            "gamma": {"min": 1e-5, "max": 10, "log": True, "when": {"kernel": 1}},
            "degree": {"min": 2, "max": 5, "type": "int", "when": {"kernel": 2}},
            "idle": {"min": 0, "max": 1},
        },
        machine,
    ),
    Function(
        "Network",
        {
            "optimizer": choice(3),
            "rate": {"min": 1e-5, "max": 1, "log": True},
            "momentum": {"min": 0, "max": 0.99, "when": {"optimizer": 0}},
            "batch": {"min": 16, "max": 512, "type": "int", "log": True},
            "layers": {"min": 1, "max": 4, "type": "int"},
            "dropout": {"min": 0, "max": 0.7},
            "idle": choice(2),
        },
        network,
    ),
    Function(
        "Switches",
        {name: choice(count) for name, count in zip("abcde", [4, 2, 2, 3, 3])}
        | {"x": {"min": 0, "max": 1}},
        switches,
    ),
]


def generated(number: int) -> Function:
    """One of the random functions on which the model's constants were chosen."""
    random = np.random.default_rng([7, number])
    count = int(random.integers(3, 11))
    space, names = reals(count, 0, 1), [f"x{at}" for at in range(count)]
    options = {}
    if number % 2:
        options = {
            name: int(random.integers(2, 5)) for name in names[: random.integers(1, 3)]
        }
        space |= {name: choice(own) for name, own in options.items()}
        if random.random() < 0.7:
            space[names[-1]]["when"] = {"x0": 0}
    levels = {
        name: random.permutation(own) / (own - 1) for name, own in options.items()
    }
    sizes = np.exp(random.normal(0, 0.7, count)) * (random.random(count) < 0.75)
    sizes[random.integers(count)] = 1.5
    mixing = random.normal(0, 0.5, (count, count)) * (
        random.random((count, count)) < 0.2
    )
    centre, shapes = random.uniform(0.1, 0.9, count), random.integers(0, 6, count)
    outer = number // 2 % 5

    def score(p: Columns) -> Any:
        own = [levels[name][p[name]] if name in levels else p[name] for name in names]
        if "when" in space[names[-1]]:
            own[-1] = np.where(p["x0"] == 0, own[-1], centre[-1])
        x = (np.stack(own, axis=-1) - centre) * (sizes > 0)
        x = 2 * (x + x @ mixing)
        kinds = [
            x**2,
            np.abs(x),
            x**4,
            np.exp(1.5 * x) / 3 - x / 2,
            np.sin(3 * x) ** 2,
            np.tanh(4 * x) / 2 + 0.5,
        ]
        parts = sizes * np.choose(shapes, kinds)
        total = parts.sum(axis=-1) / sizes.sum()
        product = (1 + parts / sizes.max()).prod(axis=-1)
        return [total, np.log(0.05 + total), -np.exp(-4 * total), product, total][outer]

    return Function(f"Generated {number}", space, score)
