"""How often a search gives importances, and how often their intervals hold the truth.

It needs the Python package. See docs/dashboard.md. Exits with status 1 if a claim of that page fails.
"""

import argparse
import sys
import warnings
import zlib
from pathlib import Path
from statistics import mean
from typing import Any

import archipel as ap
import numpy as np
from functions import REPORTED, Function, generated

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

#: As a share of the spread of the better half of the scores.
NOISE = 0.5
#: A parameter matters from this share. The others are easier to cover.
MATTERS = 0.05

#: The true shares, and what a search has said of them.
Estimate = tuple[dict[str, float], dict[str, ap.Importance]]


def parameter(keys: dict[str, Any]) -> Any:
    if "choices" in keys:
        return ap.Choice(keys["choices"], when=keys.get("when"))
    kind: Any = ap.Int if keys.get("type") == "int" else ap.Real
    return kind(
        keys["min"], keys["max"], log=keys.get("log", False), when=keys.get("when")
    )


def search(
    function: Function, evaluations: int, noise: float, seed: int
) -> dict[str, ap.Importance]:
    def score(p: dict[str, Any], seed: int) -> float:
        own = function.score(
            {name: np.array(p.get(name, 0)) for name in function.space}
        )
        luck = np.random.default_rng([seed, zlib.crc32(repr(p).encode())]).normal()
        return float(own + noise * luck)

    space = {name: parameter(keys) for name, keys in function.space.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return ap.minimize(
            score,
            space,
            evaluations=evaluations,
            noisy=noise > 0,
            seed=seed,
            progress=False,
        ).importances


def figures(estimates: list[Estimate]) -> list[float]:
    """Each is a mean over the parameters, or over the searches that gave importances."""
    given = [(truth, found) for truth, found in estimates if found]
    pairs = [(truth[name], found[name]) for truth, found in given for name in truth]
    large = [(true, one) for true, one in pairs if true >= MATTERS]
    if not given:
        return [0.0] * 6
    return [
        len(given) / len(estimates),
        mean(one.low <= true <= one.high for true, one in pairs),
        mean(one.low <= true <= one.high for true, one in large),
        mean(one.high - one.low for _, one in large),
        mean(abs(one.share - true) for true, one in large),
        # Within five points of the first counts as a tie.
        mean(
            truth[next(iter(found))] >= max(truth.values()) - MATTERS
            for truth, found in given
        ),
    ]


def table(title: str, rows: dict[str, list[Estimate]]) -> None:
    runner.header(
        title,
        "Given",
        "Covered",
        "Covered, from 5%",
        "Width",
        "Error",
        "First is right",
    )
    for name, estimates in rows.items():
        runner.row(name, *(f"{figure:.0%}" for figure in figures(estimates)))
    print()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--evaluations", type=int, nargs="+", default=[50, 100, 200])
    parser.add_argument(
        "--generated",
        type=int,
        metavar="N",
        help="take N of the functions that chose the constants",
    )
    options = parser.parse_args()
    functions = list(map(generated, range(options.generated or 0))) or REPORTED
    by_search: dict[str, list[Estimate]] = {}
    by_function: dict[str, list[Estimate]] = {}
    for function in functions:
        truth = function.truth()
        for noise in 0, NOISE * function.spread():
            for evaluations in options.evaluations:
                own = [
                    (truth, search(function, evaluations, noise, seed))
                    for seed in range(1000, 1000 + options.seeds)
                ]
                name = f"{evaluations}, {'noisy' if noise else 'exact'}"
                by_search.setdefault(name, []).extend(own)
                by_function.setdefault(function.name, []).extend(own)
    every = [one for own in by_search.values() for one in own]
    table("Evaluations", by_search | {"All": every})
    table("Function", by_function)
    rows = list(map(figures, by_search.values()))
    return runner.verdict(
        [
            (
                all(row[0] >= 0.9 for row in rows),
                "nine searches in ten give importances",
            ),
            (
                figures(every)[1] >= 0.85,
                "the intervals hold at least 85% of the true shares",
            ),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
