"""Searches on the virtual clock of `waves.rs`, and the problems that the benchmarks share."""

import json
import random
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from subprocess import PIPE

import cocoex

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner
from runner import Json

WAVES = runner.ROOT / "target/release/examples/waves"
GENES = 10
FUNCTIONS = range(1, 25)
# COCO's 51 distances from the optimum, from 100 down to 1e-8.
TARGETS = [10 ** (2 - step / 5) for step in range(51)]
PVZ = {"kind": "pvz", "level": 3}

Function = Callable[[Sequence[float]], float]


def own_problem(noisy: bool = False) -> Json:
    """The benchmark plays it, so its command is never started."""
    parameters = {"x": {"min": -5.0, "max": 5.0, "length": GENES}}
    return {
        "kind": "command",
        "command": ["-"],
        "noisy": noisy,
        "parameters": parameters,
    }


def spec(
    problem: Json, parallel: int, seed: int, order: str = "fixed", **tables: object
) -> Json:
    search = {"parallel": parallel, "order": order}
    return {
        "seed": seed,
        "problem": problem,
        "search": search,
        "stop": {"time": "1y"},
        **tables,
    }


def trace(
    search: Json, marks: Sequence[float], function: Function = sum, sigma: float = 0
) -> Iterator[Json]:
    """The search's answer at each mark. It stops when its reader does."""
    with runner.Lab(WAVES) as lab:
        words = map(str, [lab.write(search), sigma, *marks])
        process = lab.start(*words, stdin=PIPE, stdout=PIPE)
        assert process.stdin and process.stdout
        for line in map(json.loads, process.stdout):
            if "play" in line:
                scores = [function(genes) for genes in line["play"]]
                process.stdin.write(json.dumps(scores).encode() + b"\n")
                process.stdin.flush()
            else:
                yield line
        if process.wait() != 0:
            raise runner.Failed(f"{WAVES} failed on {search}")


def bbob(function: int, instance: int) -> Function:
    """The distance from its optimum."""
    problem = cocoex.BareProblem("bbob", function, GENES, instance)
    optimum = problem.best_value()
    return lambda genes: float(problem(genes) - optimum)


def share_of_targets(gap: float) -> float:
    return sum(gap <= target for target in TARGETS) / len(TARGETS)


def bbob_curve(
    instance: int,
    parallel: int,
    marks: Sequence[float],
    functions: Sequence[int] = FUNCTIONS,
    sigma: float = 0,
    order: str = "fixed",
    **tables: object,
) -> list[float]:
    """The share of one instance's targets at each mark, over these functions."""
    shares = []
    for number in functions:
        gap = bbob(number, instance)
        search = spec(own_problem(), parallel, 100 * instance + number, order, **tables)
        answers = (line["genes"] for line in trace(search, marks, gap, sigma))
        shares.append([share_of_targets(gap(x)) if x else 0.0 for x in answers])
    return [statistics.mean(at_mark) for at_mark in zip(*shares, strict=True)]


def bowl(genes: Sequence[float]) -> float:
    return sum((at + 1) / 5 * (x - 1.5) ** 2 for at, x in enumerate(genes))


def noisy_bowl(seed: int) -> Function:
    luck = random.Random(seed)
    return lambda genes: bowl(genes) + luck.gauss(0, 5)


def marks_up_to(last: int) -> list[int]:
    """Every wave at first, and then every 10% more."""
    return sorted({min(last, round(1.1**step)) for step in range(200)})
