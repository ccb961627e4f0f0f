"""The quality benchmarks. Each gives, for one case, some figures of which higher is better."""

import math
import random
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import local
import moocore
import numpy as np
from local import runner
from pymoo.problems import get_problem

BENCHES = Path(__file__).resolve().parents[1]
sys.path += [
    str(BENCHES / name) for name in ("bbob", "constraints", "pendulum", "spsa")
]
import engine
import pendulum
import problem as g_problems
from referee import TARGETS, Referee, Task

Figures = dict[str, float]


class Suite(NamedTuple):
    cases: Sequence[tuple[Any, ...]]
    # It takes the binary, and then a case.
    measure: Callable[..., Figures]


def targets(
    kind: str,
    dimensions: int,
    budgets: list[int],
    keys: runner.Json,
    binary: str,
    function: int,
    instance: int,
) -> Figures:
    """The per cent of BBOB's targets that each budget reaches."""
    referee = Referee(Task(kind, function, instance, dimensions))
    names = [f"n{at}" for at in range(len(referee.integers))]

    def reply(request: runner.Json) -> runner.Json:
        values = request["parameters"]
        point = [values[name] for name in names] + values["x"]
        return {"score": referee.score(point, values.get("option", 0))}

    spec = {
        "seed": 100 * function + instance,
        "problem": {"parameters": referee.parameters()},
        "stop": {"evaluations": budgets[-1], "target": referee.optimum + TARGETS[-1]},
    }
    local.search(binary, keys | spec, reply)
    reached = {n: sum(hit <= n for hit in referee.hits) for n in budgets}
    return {f"{n:,}": 100 * count / len(TARGETS) for n, count in reached.items()}


def bbob(
    dimensions: int,
    budgets: list[int],
    instances: int,
    solver: str = "defaults",
    kind: str = "bbob",
) -> Suite:
    cases = list(product(range(1, 25), range(1, instances + 1)))
    keys = runner.width(solver) or runner.islands(solver)
    return Suite(cases, partial(targets, kind, dimensions, budgets, keys))


def constrained(binary: str, number: int, seed: int) -> Figures:
    problem = g_problems.Problem(number)
    stop = {"evaluations": 2000, "target": problem.optimum + g_problems.TOLERANCE}
    spec = {"seed": seed, "problem": problem.settings(), "stop": stop}
    local.search(binary, spec, lambda one: problem.reply(one["parameters"]["x"]))
    solved_at = problem.solved_at or math.inf
    return {f"% solved in {n:,}": 100.0 * (solved_at <= n) for n in (200, 2000)}


# For each of pymoo's problems, a point somewhat beyond the worst scores on its front.
REFERENCES = {
    "zdt1": [1.1, 1.1],
    "zdt3": [1.0, 1.2],
    "zdt6": [1.1, 1.1],
    "dtlz2": [1.1, 1.1, 1.1],
    "dtlz7": [1.0, 1.0, 7.0],
    "osy": [-20.0, 84.0],
    "tnk": [1.2, 1.2],
}


def front(binary: str, name: str, seed: int) -> Figures:
    problem, reference = get_problem(name), REFERENCES[name]

    def reply(request: runner.Json) -> runner.Json:
        out: runner.Json = {}
        with np.errstate(all="ignore"):
            problem._evaluate(np.array([request["parameters"]["x"]]), out)
        scores = {f"f{at}": cost for at, cost in enumerate(np.ravel(out["F"]))}
        return {"scores": scores, "constraints": np.ravel(out.get("G", [])).tolist()}

    settings = {
        "objectives": {f"f{at}": "minimize" for at in range(problem.n_obj)},
        "constraints": problem.n_ieq_constr,
        "parameters": {"x": {"min": problem.xl.tolist(), "max": problem.xu.tolist()}},
    }
    spec = {"seed": seed, "problem": settings, "stop": {"evaluations": 2500}}
    members = local.search(binary, spec, reply)["front"]
    points = [list(member["scores"].values()) for member in members]
    volume = moocore.hypervolume(points, ref=reference)
    return {"100 ln hypervolume": 100 * math.log(volume)}


def matches(binary: str, number: int, evaluations: int = 15_000) -> Figures:
    model = engine.Engine(number)

    def reply(request: runner.Json) -> runner.Json:
        weights = request["parameters"]["weights"]
        luck = random.Random(hash((request["seed"], *weights))).random()
        return {"score": model.play(weights, request["opponent"]["weights"], luck)}

    bounds = {"type": "int", "min": -engine.BOUND, "max": engine.BOUND}
    weights = bounds | {"length": engine.WEIGHTS, "spread": engine.SPREAD}
    spec = {
        "seed": number,
        "problem": {"versus": True, "parameters": {"weights": weights}},
        "start": [{"genome": {"weights": model.start}}],
        "stop": {"evaluations": evaluations},
    }
    winner = local.search(binary, spec, reply)["best"]["genome"]["weights"]
    return {"Elo": -model.loss(winner)}


def controller(binary: str, seed: int, evaluations: int = 8000) -> Figures:
    def reply(request: runner.Json) -> runner.Json:
        return {"score": pendulum.reward(request["parameters"]["net"], request["seed"])}

    net = {"length": pendulum.WEIGHTS, "start": 0.0, "spread": 0.5}
    settings = {"goal": "maximize", "noisy": True, "parameters": {"net": net}}
    spec = {"seed": seed, "problem": settings, "stop": {"evaluations": evaluations}}
    return {"reward": local.search(binary, spec, reply)["best"]["validation"]["mean"]}


def game(spec: runner.Json, binary: str, seed: int) -> Figures:
    result = runner.search(binary, spec | {"seed": seed})
    sign = 1 if result["goal"] == "maximize" else -1
    return {result["unit"] or "score": sign * result["best"]["validation"]["mean"]}


def short_game(problem: runner.Json, stop: runner.Json) -> Suite:
    """With its default islands."""
    evaluation = {"validation_episodes": 200}
    spec = {"problem": problem, "evaluation": evaluation, "stop": stop}
    return Suite(seeds(8), partial(game, spec))


def seeds(count: int) -> list[tuple[int]]:
    return [(seed,) for seed in range(1, count + 1)]


G_NUMBERS = [number for number in range(1, 25) if number not in (2, 20, 22)]
ALGORITHMS = ["cmaes", "de", "cem", "ga", "sa", "portfolio"]
SUITES = {
    "bbob-one-at-a-time": bbob(5, [50, 100, 500], 3, "parallel-1"),
    "bbob-narrow": bbob(10, [100, 500, 2000], 3),
    "bbob-long": bbob(5, [20_000], 2),
    "bbob-32-wide": bbob(10, [1000, 4000], 2, "parallel-32"),
    "bbob-256-wide": bbob(10, [20 * 256, 60 * 256], 2, "parallel-256"),
    "bbob-choice": bbob(10, [500, 2000], 2, kind="choice"),
    "bbob-mixint": bbob(10, [500, 2000], 2, kind="bbob-mixint"),
    **{f"bbob-{name}": bbob(5, [5000], 2, name) for name in ALGORITHMS},
    "constraints": Suite(list(product(G_NUMBERS, range(1, 4))), constrained),
    "fronts": Suite(list(product(REFERENCES, range(1, 5))), front),
    "matches": Suite(seeds(10), matches),
    "pendulum": Suite(seeds(6), controller),
    "tetris": short_game({"kind": "tetris", "height": 7}, {"steps": 4e6}),
    "rps": short_game({"kind": "rps"}, {"generations": 40}),
    "pvz": short_game({"kind": "pvz", "level": 1}, {"evaluations": 100_000}),
    "micromouse": short_game({"kind": "micromouse"}, {"generations": 2}),
    "pincer": short_game({"kind": "pincer"}, {"generations": 3}),
}
