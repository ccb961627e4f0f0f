"""Studies, and runs that the command line and Python share."""

import base64
import signal
import urllib.request
from pathlib import Path
from typing import Any

import archipel as ap
import pytest
from conftest import Lab, wait_until

X = {"x": ap.Real(-5, 5, length=2)}
SCRIPT = """
    import signal
    calls = 0
    def function(p):
        global calls
        calls += 1
        if calls == 60:
            open("stuck", "w").close()
            signal.pause()
        return ((p["x"] - 1) ** 2).sum()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    ap.Study("s", {"x": ap.Real(-5, 5, length=2)}, store="runs").run(function, evaluations=120)
"""


class Counted:
    calls = 0

    def __call__(self, p: Any) -> Any:
        self.calls += 1
        return ((p["x"] - 1) ** 2).sum()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_study_goes_on_where_it_was_ended(ending: int, lab: Lab) -> None:
    whole, rest = Counted(), Counted()
    expected, script = ap.minimize(whole, X, evaluations=120), lab.script(SCRIPT)
    wait_until(Path("stuck").exists)
    study = ap.Study("s", X, store="runs")
    if ending == signal.SIGKILL:
        wait_until(lambda: ap.load("s", store="runs").evaluations >= 54)
        with pytest.raises(RuntimeError, match="another process"):
            study.run(rest)
    script.send_signal(ending)
    assert script.wait() == -ending
    result = study.run(rest, evaluations=120)
    assert (result.digest, result.status["reproducible"]) == (expected.digest, True)
    # Ctrl-C loses only the call that it interrupts, and a kill at most that call's batch.
    done, replayed = 59 if ending == signal.SIGINT else 54, 2
    assert rest.calls <= whole.calls - done + replayed


def test_a_study_does_only_what_is_left() -> None:
    study, function = ap.Study("s", X, store="runs"), Counted()
    first = study.run(function, evaluations=60)
    calls = function.calls
    for evaluations in 60, 30, None:
        assert study.run(function, evaluations=evaluations).digest == first.digest
    assert function.calls == calls
    longer = study.run(lambda p: ((p["x"] - 1) ** 2).sum(), evaluations=120, workers=2)
    assert longer.digest == ap.minimize(function, X, evaluations=120).digest
    assert study.run(function, target=1e9).digest == longer.digest
    assert longer.status["run"] == "1" and len(longer.frame()) == longer.evaluations


def test_a_wider_space_keeps_what_was_learnt() -> None:
    narrow = {"x": ap.Real(-5, 0.9, length=2)}
    first = ap.Study("s", narrow, store="runs").run(Counted(), evaluations=100)
    wider = X | {"new": ap.Choice([1, 2])}
    second = ap.Study("s", wider, store="runs").run(Counted(), evaluations=30)
    frame = second.frame()
    assert second.score <= first.score
    assert frame.groupby("run").size().tolist() == [
        first.evaluations,
        second.evaluations,
    ]
    assert frame[frame["run"] == 2]["score"].head(8).min() == first.score


@pytest.mark.filterwarnings("error")
def test_a_mended_function_plays_what_failed_again() -> None:
    def broken(p: Any) -> Any:
        return 1 / (p["n"] != 7) * abs(p["n"] - 7)

    space = {"n": ap.Int(0, 20)}
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        first = ap.Study("s", space).run(broken, evaluations=100)
    second = ap.Study("s", space, version=2).run(
        lambda p: abs(p["n"] - 7), evaluations=100
    )
    assert (first.score, second.score, second.status["run"]) == (1, 0, "1")
    assert second.status["changes"] and len(second.frame()) > first.evaluations


def test_a_study_in_which_nothing_worked_takes_the_next_function() -> None:
    study = ap.Study("s", X, evaluations=60)
    with pytest.raises(KeyError):
        study.run(lambda p: p["y"])
    assert (
        study.run(Counted()).digest == ap.minimize(Counted(), X, evaluations=60).digest
    )


def test_a_study_goes_on_on_a_cluster_with_another_pickle(lab: Lab) -> None:
    reach, study = lab.cluster(), ap.Study("s", X)
    study.run(lambda p: ((p["x"] - 1) ** 2).sum(), evaluations=60, **reach)
    result = study.run(lambda q: ((q["x"] - 1) ** 2).sum(), evaluations=120, **reach)
    assert result.digest == ap.minimize(Counted(), X, evaluations=120).digest
    assert result.status["reproducible"] and len(result.frame()) == result.evaluations

    moved = ap.Study("moved", X)
    here = moved.run(Counted(), evaluations=120)
    there = moved.run(lambda p: ((p["x"] - 1) ** 2).sum(), evaluations=12, **reach)
    assert there.score <= here.score


def test_a_study_is_an_ordinary_run(lab: Lab) -> None:
    name = "<b>\"my\" 'study'"
    result = ap.Study(name, X, store="runs").run(Counted(), evaluations=60)
    assert lab.cli("status", "1", "--store=runs") == result.status
    assert lab.cli("verify", "1", "--store=runs")["digest"] == result.digest
    lab.cli("report", "1", "--store=runs", "--out=report.html")
    assert "x[1]" in Path("report.html").read_text()
    assert "<b>" not in result._repr_html_() and "x[1]" in result._repr_html_()

    lab.serve("runs")
    password = base64.b64encode(f"any:{lab.token}".encode()).decode()
    request = urllib.request.Request(
        f"http://{lab.addresses['http']}/runs/1",
        headers={"Authorization": f"Basic {password}"},
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request) as page:
        assert "x[1]" in page.read().decode()


def test_python_reads_and_runs_any_spec(lab: Lab) -> None:
    Path("t.toml").write_text('[problem]\nkind = "rps"\n[stop]\ngenerations = 2')
    status = lab.cli("run", "t.toml", "--seed=3")
    for result in ap.load(1), ap.load("rps"), ap.run("t.toml", seed=3):
        assert (result.digest, result.best) == (
            status["digest"],
            status["best"]["genome"],
        )
        assert result.stderr == status["best"]["validation"]["stderr"] > 0
    assert ap.run("t.toml", seed=3, **lab.cluster()).digest == status["digest"]
    with pytest.raises(ValueError, match="there is no run `2`"):
        ap.load(2)
    with pytest.raises(ValueError, match="there is no store"):
        ap.load(1, store="elsewhere")
