"""Functions in other processes, here and on a cluster."""

import os
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import archipel as ap
import pytest
from conftest import Lab, wait_until

X = {"x": ap.Real(-5, 5)}


def test_a_script_needs_no_guard_and_its_function_may_print(lab: Lab) -> None:
    Path("helper.py").write_text("def shift(): return float(open('shift').read())")
    Path("shift").write_text("2")
    code = f"""
        import helper, sys
        print("once")
        def closure(scale):
            def function(p):
                print('{{"id": 1, "score": -9}}', end="")
                assert sys.stdin.read() == ""
                return scale * abs(p["x"] - helper.shift())
            return function
        space = {{"x": ap.Int(-9, 9)}}
        print(ap.minimize(closure(3), space, workers=2).best)
        class Model:
            def __call__(self, p):
                return abs(p["x"] - 4)
        print(ap.minimize(Model(), space, **{lab.cluster()}).best)
    """
    printed, _ = lab.script(code, stdout=subprocess.PIPE).communicate()
    assert printed == "once\n{'x': 2}\n{'x': 4}\n"


def test_a_segfault_and_a_hang_each_fail_one_candidate() -> None:
    def function(p: Any) -> Any:
        import ctypes

        if p["x"] == 3:
            ctypes.string_at(0)
        if p["x"] == 4:
            signal.pause()
        return abs(p["x"] - 3.4)

    with pytest.warns(RuntimeWarning):
        result = ap.minimize(function, {"x": ap.Int(0, 9)}, workers=2, timeout=3)
    failed = result.frame().dropna(subset="failure").set_index("x")["failure"]
    assert result.best == {"x": 2} and set(failed.index) == {3, 4}
    assert "SEGV" in str(failed[3]) and "timeout" in str(failed[4])


@pytest.mark.parametrize("way", ["workers", "cluster", "executor"])
def test_an_exception_comes_back_with_its_traceback(way: str, lab: Lab) -> None:
    def misspelt(p: Any) -> Any:
        return p["x"] / 0

    with ThreadPoolExecutor() as threads, pytest.raises(ZeroDivisionError) as caught:
        ways: Any = {"workers": {"workers": 2}, "executor": {"executor": threads}}
        ap.minimize(misspelt, X, **(ways.get(way) or lab.cluster()))
    text = "".join(traceback.format_exception(caught.value))
    assert "in misspelt" in text


def test_a_function_that_cannot_be_pickled_says_why() -> None:
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent to another process.*lock"):
        ap.minimize(lambda p: lock.locked(), X, workers=1)


def test_a_missing_module_is_named(lab: Lab, monkeypatch: pytest.MonkeyPatch) -> None:
    Path("only_here.py").write_text("def function(p): return p['x']")
    monkeypatch.syspath_prepend(".")
    from only_here import function

    words = f"the worker on {os.uname().nodename} .* has no module 'only_here'"
    with pytest.raises(ModuleNotFoundError, match=words):
        ap.minimize(function, X, **lab.cluster())


def test_another_python_is_named(lab: Lab) -> None:
    other = os.environ.get("OTHER_PYTHON")
    if not other:
        pytest.skip("set OTHER_PYTHON to another version that has the package")
    reach = lab.serve()
    lab.add_worker(ARCHIPEL_PYTHON=other)
    ours = f"3.{sys.version_info[1]}"
    with pytest.raises(RuntimeError, match=f"needs Python {ours}, and .* has 3.10"):
        ap.minimize(lambda p: p["x"], X, **reach)
    code = "import archipel as ap; assert ap.minimize(lambda p: p['x'], {'x': ap.Int(1, 9)}, workers=1).score == 1"
    assert lab.start(other, "-c", code).wait() == 0


def test_a_worker_without_the_flag_runs_nothing_and_says_so(lab: Lab) -> None:
    reach = lab.serve()
    lab.add_worker("--label=plain")
    with warnings.catch_warnings(), pytest.raises(RuntimeWarning):
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", ".*start workers with `--run-submitted`")
        ap.minimize(lambda p: p["x"], X, **reach)
    assert ap.load(1, **reach).evaluations == 0


def test_a_coordinator_that_refuses_raises_an_os_error(lab: Lab) -> None:
    reach = lab.serve()
    with pytest.raises(PermissionError, match="token="):
        ap.minimize(lambda p: 0, X, coordinator=reach["coordinator"])
    lab.close()
    with pytest.raises(ConnectionError, match=reach["coordinator"]):
        ap.minimize(lambda p: 0, X, **reach)


@pytest.mark.parametrize("way", ["workers", "cluster"])
def test_ctrl_c_does_not_wait_for_the_function(way: str, lab: Lab) -> None:
    reach = lab.cluster() if way == "cluster" else {"workers": 1}
    code = f"""
        import os, signal
        def function(p):
            os.symlink(str(os.getpid()), {os.path.abspath("began")!r})
            signal.pause()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            ap.minimize(function, {{"x": ap.Real(0, 1)}}, **{reach})
        except KeyboardInterrupt:
            raise SystemExit(42)
    """
    script = lab.script(code)
    wait_until(Path("began").is_symlink)
    script.send_signal(signal.SIGINT)
    assert script.wait() == 42
    wait_until(lambda: not Path("/proc", os.readlink("began")).exists())
    if way == "cluster":
        assert ap.load(1, **reach).status["state"] == "cancelled"
