"""One problem and seed give one result, wherever the function is called."""

import json
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import archipel as ap
import cloudpickle
import numpy as np
import pytest
from conftest import Lab

cloudpickle.register_pickle_by_value(sys.modules[__name__])
pytestmark = pytest.mark.filterwarnings("ignore:.*evaluations failed")


def mixed(p: Any) -> Any:
    if p["x"][0] > 3:
        raise OverflowError("too far")
    if p["x"][1] > 3:
        return np.nan
    order = np.abs(p["order"] - np.arange(4)).sum()
    return (p["x"] * p["x"]).sum() + p["rate"] + p.get("degree", 9) + order


def constrained(p: Any) -> Any:
    x, y = p["x"]
    return ap.Outcome(x * x + y * y, constraints=[1 - x], equalities=[x - y - 0.5])


def noisy(p: Any, seed: int) -> Any:
    return (p["x"] * p["x"]).sum() + np.random.default_rng(seed).normal()


def two(p: Any) -> Any:
    return [(p["x"] * p["x"]).sum(), -((p["x"] - 1) * (p["x"] - 1)).sum()]


def match(p: Any, opponent: Any, seed: int) -> Any:
    lead = np.abs(opponent["x"] - 1).sum() - np.abs(p["x"] - 1).sum()
    return float(lead > np.random.default_rng(seed).normal())


X = {"x": ap.Real(-5, 5, length=2)}
X_TOML = "parameters.x = { min = -5, max = 5, length = 2 }\n"
FEW = {"validation_episodes": 16}
#: The space, the keywords, and the same as the end of a spec.
CASES: dict[Any, Any] = {
    mixed: (
        X
        | {
            "kernel": ap.Choice(["linear", "poly"]),
            "degree": ap.Int(2, 5, when={"kernel": "poly"}),
            "rate": ap.Real(1e-3, 1, log=True),
            "order": ap.Permutation(4),
        },
        {"forbidden": [{"degree": 3}]},
        X_TOML
        + """parameters.kernel = { choices = ["linear", "poly"] }
        parameters.degree = { min = 2, max = 5, type = "int", when = { kernel = "poly" } }
        parameters.rate = { min = 1e-3, max = 1, log = true }
        parameters.order = { permutation = 4 }
        forbidden = [{ degree = 3 }]""",
    ),
    constrained: (
        X,
        {"constraints": 1, "equalities": 1, "parallel": 4},
        X_TOML + "constraints = 1\nequalities = 1\n[search]\nparallel = 4",
    ),
    noisy: (
        X,
        {"noisy": True, "episodes": 2} | FEW,
        X_TOML + "noisy = true\n[evaluation]\nepisodes = 2\nvalidation_episodes = 16",
    ),
    two: (
        X,
        {"objectives": {"near": "minimize", "far": "maximize"}},
        X_TOML + 'objectives = { near = "minimize", far = "maximize" }',
    ),
    match: (
        X,
        {"versus": True, "start": {"x": [-3, 4]}} | FEW,
        X_TOML
        + "versus = true\n[evaluation]\nvalidation_episodes = 16\n[[start]]\ngenome = { x = [-3, 4] }",
    ),
}
#: An evaluator as a user would write it, with none of the package's own.
EVALUATOR = """
import json, pickle, sys
import numpy as np

function = pickle.load(open("function", "rb"))
for request in map(json.loads, sys.stdin):
    sides = [request[key] for key in ("parameters", "opponent") if key in request]
    sides = [{k: np.array(v) if isinstance(v, list) else v for k, v in p.items()} for p in sides]
    try:
        value = function(*sides, *[request["seed"]] * (function.__name__ in ("noisy", "match")))
    except OverflowError:
        reply = {"error": "too far"}
    else:
        if isinstance(value, list):
            reply = {"scores": dict(zip(["near", "far"], value))}
        else:
            reply = {"score": value} if np.isscalar(value) else vars(value)
    print(json.dumps({"id": request["id"], **reply}), flush=True)
"""


def search(function: Any, call: Any = None, **way: Any) -> ap.Result:
    space, keywords, _ = CASES[function]
    begin = ap.maximize if function is match else ap.minimize
    return begin(call or function, space, evaluations=120, seed=7, **keywords, **way)


def essence(status: Any) -> Any:
    keys = "digest", "evaluations", "failures", "front", "reproducible", "best"
    return [status.get(key) for key in keys]


@pytest.fixture(scope="module")
def dask() -> Any:
    from distributed import Client

    options = {"dashboard_address": None, "host": "127.0.0.1", "threads_per_worker": 1}
    with Client(n_workers=2, **options) as client:
        yield client.get_executor()


@pytest.mark.parametrize("function", CASES)
def test_every_way_gives_the_same_result(function: Any, lab: Lab, dask: Any) -> None:
    alone = search(function).status
    assert alone["reproducible"]
    assert (alone["failures"] > 0) == (function is mixed)
    with ThreadPoolExecutor(3) as threads:
        for way in {"workers": 4}, {"executor": threads}, {"executor": dask}:
            assert essence(search(function, **way).status) == essence(alone), way
    assert essence(search(function, **lab.cluster()).status) == essence(alone)

    Path("function").write_bytes(cloudpickle.dumps(function))
    Path("evaluator.py").write_text(EVALUATOR)
    Path("spec.toml").write_text(
        f"""seed = 7
        stop.evaluations = 120
        [problem]
        kind = "command"
        command = [{json.dumps(sys.executable)}, "evaluator.py"]
        {CASES[function][2]}"""
    )
    assert essence(lab.cli("run", "spec.toml")) == essence(alone)
    assert essence(ap.run("spec.toml").status) == essence(alone)


@pytest.mark.parametrize("function", CASES)
def test_an_optimizer_makes_the_same_search(function: Any) -> None:
    result, (space, keywords, _) = search(function), CASES[function]
    optimizer = ap.Optimizer(space, seed=7, **keywords)

    def score(p: ap.Candidate) -> Any:
        more = {noisy: [p.seed], match: [p.opponent, p.seed]}.get(function, [])
        try:
            return function(p, *more)
        except OverflowError as error:
            return error

    while optimizer.evaluations < result.evaluations:
        # One at a time, so that it does not pass the generation to compare.
        candidate = optimizer.ask()[0]
        optimizer.tell([candidate], [score(candidate)])
    assert optimizer.digest == result.digest


@pytest.mark.parametrize("function", CASES)
def test_a_vectorized_function_makes_the_same_search(function: Any) -> None:
    def rows(arrays: Any) -> Any:
        return [
            {
                name: one[at]
                for name, one in arrays.items()
                if one[at] is not np.ma.masked
            }
            for at in range(len(arrays["x"]))
        ]

    def together(*sides: Any, seed: Any) -> Any:
        columns = [*map(rows, sides), *[seed] * (function in (noisy, match))]
        values = list(map(function, *columns))
        if function is not constrained:
            return np.array(values)
        return ap.Outcome(
            np.array([one.score for one in values]),
            constraints=np.array([one.constraints for one in values]),
            equalities=np.array([one.equalities for one in values]),
        )

    def unseeded(p: Any) -> Any:
        return together(p, seed=None)

    whole = together if function in (noisy, match) else unseeded
    vectorized = search(function, whole, vectorized=True)
    assert essence(vectorized.status) == essence(search(function).status)


def test_a_process_pool_takes_a_lambda() -> None:
    from multiprocessing import get_context

    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        result = search(two, lambda p: two(p), executor=pool)
    assert result.digest == search(two).digest
