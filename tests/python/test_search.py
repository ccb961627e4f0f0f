"""`minimize` and `Optimizer`, in this process."""

import math
import os
import pickle
import pty
import re
import subprocess
import sys
import threading
import traceback
import warnings
from pathlib import Path
from typing import Any

import archipel as ap
import numpy as np
import pytest
from conftest import Lab

X = {"x": ap.Real(-5, 5)}


def square(p: Any) -> Any:
    return (p["x"] - 1) ** 2


def test_values_arrive_as_python_has_them() -> None:
    choices = [None, math.sin, (1, 2), "None", {"a": 1}]
    space = {
        "real": ap.Real(0, 1, step=0.25),
        "free": ap.Real(start=0, spread=1, max=math.inf),
        "int": ap.Int(np.int64(1), 100, log=True),
        "reals": ap.Real([0, 10], np.array([1, 11])),
        "ints": ap.Int(0, 3, length=1),
        "any": ap.Choice(choices),
        "only": ap.Int(0, 1, when={"any": [None, math.sin]}),
        "flags": ap.Choice([False, True], length=2),
        "order": ap.Permutation(3),
    }
    seen = []

    def check(p: Any) -> Any:
        kinds = {name: type(p[name]) for name in ("real", "free", "int", "flags")}
        assert kinds == {"real": float, "free": float, "int": int, "flags": list}
        assert [p[name].dtype.kind for name in ("reals", "ints", "order")] == [*"fii"]
        assert p["ints"].shape == (1,) and 10 <= p["reals"][1] <= 11
        assert ("only" in p) == (p["any"] in (None, math.sin))
        assert p["any"] in choices and sorted(p["order"]) == [0, 1, 2]
        seen.append(repr(p["any"]))
        p["reals"][:] = -1
        return np.float32(p["real"] + (p["any"] is not math.sin))

    # A search need not try every choice, but a wide first generation does.
    wide = {"evaluations": 300, "algorithm": "ga", "population": 60}
    result = ap.minimize(check, space, **wide)
    assert (result.status["failures"], len(set(seen))) == (0, 5)
    assert result.best["any"] is math.sin and check(result.best) == result.score == 0
    assert ap.minimize(check, space, workers=1, **wide).digest == result.digest


@pytest.mark.parametrize("kind", [np.float32, np.int8, np.bool_, int, np.array])
def test_numpy_scalars_are_numbers(kind: Any) -> None:
    space = {"x": ap.Real(np.float32(-5), np.int8(5))}
    result = ap.maximize(lambda p: kind(p["x"] > 0), space, evaluations=np.int64(30))
    assert result.score == 1


def test_a_result_has_a_row_for_each_evaluation() -> None:
    def function(p: Any) -> Any:
        return ap.Outcome(square(p), metrics={"run": p["x"]}, info={"at": np.ones(1)})

    result = ap.minimize(function, X, evaluations=100)
    frame = result.frame()
    assert len(frame) == result.evaluations >= 100
    assert frame["score"].tolist() == [square({"x": x}) for x in frame["x"]]
    assert (frame["run"] == frame["x"]).all() and frame["info"][0] == {"at": [1.0]}
    assert (result.score, result.stderr) == (frame["score"].min(), 0)
    assert pickle.loads(pickle.dumps(result)).best == result.best


def test_info_keeps_keys_that_json_lacks() -> None:
    info = {np.int64(3): [{(1, 2): {4}}], "text": np.float32(0.5)}
    result = ap.minimize(lambda p: ap.Outcome(square(p), info=info), X, evaluations=1)
    assert result.frame()["info"][0] == {"3": [{"[1, 2]": "{4}"}], "text": 0.5}


def test_constraints_count_without_being_declared() -> None:
    def function(p: Any) -> Any:
        return ap.Outcome(square(p) if p["x"] > 0 else None, constraints=[2 - p["x"]])

    result = ap.minimize(function, X, evaluations=500)
    assert result.feasible and 2 <= result.best["x"] < 2.01


def test_noise_gives_a_score_on_new_seeds_with_its_error() -> None:
    def function(p: Any, *, seed: int) -> Any:
        return square(p) + np.random.default_rng(seed).normal()

    result = ap.minimize(
        function, X, evaluations=200, noisy=True, validation_episodes=1000
    )
    assert result.stderr == pytest.approx(1000**-0.5, rel=0.1)
    assert abs(result.score - square(result.best)) < 4 * result.stderr
    luck = np.random.default_rng(1)
    with pytest.warns(RuntimeWarning, match="noisy=True"):
        ap.minimize(lambda p: luck.random(), X, evaluations=20)


def test_several_objectives_give_a_front() -> None:
    def function(p: Any) -> Any:
        return {"a": p["x"] ** 2, "b": square(p)}

    front = ap.minimize(function, X, evaluations=600, objectives=["a", "b"]).front
    assert len(front) > 20
    assert all(one.scores == function(one.parameters) for one in front)
    assert all(-0.1 < one.parameters["x"] < 1.1 for one in front)


def test_a_vectorized_function_gets_whole_generations() -> None:
    shapes = []

    def function(p: Any) -> Any:
        shapes.append(p["x"].shape)
        return (p["x"] ** 2).sum(axis=1)

    space = {"x": ap.Real(-5, 5, length=3)}
    keywords: Any = {"algorithm": "cmaes", "population": 500, "vectorized": True}
    ap.minimize(function, space, evaluations=5000, **keywords)
    # One candidate plays again as a check, and the winner at the end.
    assert sorted(shapes) == [(1, 3)] * 2 + [(500, 3)] * 10
    with pytest.raises(ValueError, match="a row for each of the 500 candidates"):
        ap.minimize(lambda p: (p["x"] ** 2).sum(), space, **keywords)


def test_the_functions_own_exception_is_raised_when_nothing_succeeds() -> None:
    def misspelt(p: Any) -> Any:
        return p["y"]

    with pytest.raises(KeyError, match="y") as caught:
        ap.minimize(misspelt, X)
    assert traceback.extract_tb(caught.tb)[-1].name == "misspelt"
    with pytest.raises(TypeError, match="the score must be a number, not None"):
        ap.minimize(lambda p: None, X)
    with pytest.warns(
        RuntimeWarning, match="evaluations failed.*(math domain|negative)"
    ):
        assert ap.minimize(lambda p: math.sqrt(p["x"]), X, evaluations=99).score < 1


MISTAKES: list[Any] = [
    ([(0, 1)], {}, TypeError, "space must be a dict"),
    ({"x": (0, 1)}, {}, TypeError, "space['x'] must be a Real"),
    ({}, {}, ValueError, "space: there are no parameters"),
    ({"x": ap.Real(1, 0)}, {}, ValueError, "space['x'].max: the max of 0 is below"),
    ({"x": ap.Real(0, 1, log=True)}, {}, ValueError, "log=True"),
    ({"x": ap.Real(0, math.nan)}, {}, ValueError, "space['x'].max: nan"),
    ({"x": ap.Real()}, {}, ValueError, "space['x']: `x` has no bounds"),
    ({"x": ap.Real(0)}, {}, ValueError, "max"),
    ({"x": ap.Int(0, 1.5)}, {}, ValueError, "space['x'].max: 1.5"),
    ({"x": ap.Choice([])}, {}, ValueError, "at least one choice"),
    ({"x": ap.Choice([1, 1])}, {}, ValueError, "twice"),
    ({"x": ap.Permutation(1)}, {}, ValueError, "space['x'].items"),
    ({"x": ap.Int(0, 1, when={"y": 1})}, {}, ValueError, "unknown parameter `y`"),
    ({"x": ap.Int(0, 1, when={})}, {}, ValueError, "space['x'].when"),
    (X, {"evaluation": 5}, TypeError, "Did you mean 'evaluations'?"),
    (X, {"evaluations": 0}, ValueError, "evaluations: 0"),
    (X, {"seed": -1}, ValueError, "seed: -1"),
    (X, {"time": "soon"}, ValueError, "time: "),
    (X, {"algorithm": "cma"}, ValueError, "algorithm: "),
    (X, {"algorithm": "nsga2"}, ValueError, "several objectives"),
    (X, {"algorithm": "de", "parallel": 4, "order": "arrival"}, ValueError, "arrival"),
    (X, {"start": {"x": 9}}, ValueError, "start: `x` starts at 9"),
    (X, {"objectives": "ab"}, ValueError, "objectives: "),
    (X, {"objectives": ["a", "b"], "target": 1}, ValueError, "target: "),
    (X, {"versus": True}, ValueError, "maximize"),
    (X, {"episodes": 4}, ValueError, "noisy=True"),
    (X, {"workers": -1}, ValueError, "workers must be"),
    (X, {"workers": 2.0}, TypeError, "workers must be an int"),
    (X, {"workers": 2, "vectorized": True}, ValueError, "cannot be used together"),
    (X, {"timeout": 1}, ValueError, "timeout= needs workers="),
    (X, {"executor": 4}, TypeError, "executor must be"),
]


@pytest.mark.parametrize(("space", "keywords", "kind", "words"), MISTAKES)
def test_mistakes_are_named_in_pythons_terms(
    space: Any, keywords: Any, kind: Any, words: str
) -> None:
    with pytest.raises(kind, match=re.escape(words)) as caught:
        ap.minimize(square, space, store="runs", **keywords)
    assert not re.search(r"TOML|--|\[\[|table|spec\b|\w = |`stall`", str(caught.value))
    assert not os.listdir()


def test_a_function_with_other_arguments_is_refused() -> None:
    with pytest.raises(TypeError, match=r"must take \(p\) or \(p, seed\)"):
        ap.minimize(lambda x, y, z: 0, X)


def test_an_optimizer_refuses_a_mistaken_tell_and_loses_nothing() -> None:
    optimizer, other = (ap.Optimizer(X, goal="maximize") for _ in range(2))
    batch = optimizer.ask()
    assert optimizer.best is None and batch == other.ask() == optimizer.ask()
    for kind, candidates, scores in [
        (ValueError, batch, [1]),
        (ValueError, [batch[0], batch[0]], [1, 1]),
        (ValueError, [batch[0], {"y": 1}], [1, 1]),
        (TypeError, [batch[0], 0.5], [1, 1]),
        (TypeError, batch[:2], [1, "2"]),
    ]:
        with pytest.raises(kind):
            optimizer.tell(candidates, scores)
    optimizer.tell(batch[::-1], [None] + [p["x"] for p in batch[-2::-1]])
    assert optimizer.score == max(p["x"] for p in batch[:-1]) == optimizer.best["x"]
    assert optimizer.status["seconds"] > 0


def test_an_optimizer_ends_with_a_finite_space() -> None:
    optimizer = ap.Optimizer({"x": ap.Int(0, 20)})
    while batch := optimizer.ask():
        optimizer.tell(batch, map(square, batch))
    assert optimizer.best == {"x": 1}


@pytest.mark.parametrize("workers", [0, 2])
def test_nothing_is_left_on_the_disk(workers: int, lab: Lab) -> None:
    Path("home").mkdir()
    code = f"""
        import os, resource
        if not {workers}:
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        result = ap.minimize(lambda p: p["x"], {{"x": ap.Real(0, 1)}}, evaluations=50, workers={workers})
        assert result._repr_html_()
    """
    folders = dict.fromkeys(["HOME", "TMPDIR"], str(Path("home").resolve()))
    assert lab.script(code, env=folders).wait() == 0
    assert sorted(map(str, Path().rglob("*"))) == ["home", "script.py"]


def test_results_keep_no_file_open_and_a_forked_process_can_search(lab: Lab) -> None:
    code = """
        import multiprocessing, os
        def search(seed):
            return ap.minimize(lambda p: p["x"] ** 2, {"x": ap.Real(-1, 1)}, evaluations=30, seed=seed)
        files = len(os.listdir("/proc/self/fd"))
        results = list(map(search, range(20)))
        assert len(os.listdir("/proc/self/fd")) == files
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert [r.digest for r in pool.map(search, range(20))] == [r.digest for r in results]
    """
    assert lab.script(code).wait() == 0


def test_other_threads_run_while_the_engine_computes() -> None:
    """Python switches threads only when we let go of the GIL, since its own interval is so long."""
    optimizer = ap.Optimizer({"x": ap.Real(-5, 5, length=300)}, algorithm="cmaes")
    may_run, ran = threading.Lock(), []
    may_run.acquire()
    thread = threading.Thread(target=lambda: ran.append(may_run.acquire()))
    thread.start()
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        may_run.release()
        while not ran and optimizer.evaluations < 20_000:
            slots, _ = optimizer._search.ask(None)
            told = [(slot, None, float(at)) for at, slot in enumerate(slots)]
            optimizer._search.tell(told)
        assert ran
    finally:
        sys.setswitchinterval(usual)
        thread.join()


def test_a_bar_shows_in_a_terminal_only(lab: Lab) -> None:
    code = 'ap.minimize(lambda p: p["x"], {"x": ap.Real(0, 1)}, evaluations=40, algorithm="de", population=10)'
    assert lab.script(code, stderr=subprocess.PIPE).communicate()[1] == ""
    ours, theirs = pty.openpty()
    assert lab.script(code, stderr=theirs).wait() == 0
    assert b"[####################] 100%  40 evaluations, best" in os.read(ours, 9999)
    os.close(ours)
    os.close(theirs)


def test_a_function_that_takes_its_seed_has_no_error_without_noisy() -> None:
    seeds = set()

    def lucky(p: Any, seed: int) -> Any:
        seeds.add(seed)
        return p["x"] ** 2

    space = {"x": ap.Real(-5, 5)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert ap.minimize(lucky, space, evaluations=30).stderr is None
    assert len(seeds) == 1
    assert ap.minimize(lambda p: p["x"] ** 2, space, evaluations=30).stderr == 0
