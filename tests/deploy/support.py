"""What the deployment tests share. Every command and every wait has a time limit."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CHART = ROOT / "deploy/chart"
ENDLESS = HERE / "endless.toml"
BINARY = Path(os.environ.get("TEST_BINARY", ROOT / "target/debug/archipel")).resolve()


class Failed(AssertionError):
    """A command that did not exit with 0."""


def run(*command: str | Path, timeout: float = 90, **options: Any) -> str:
    """The command's standard output."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, timeout=timeout, check=False, **options
    )
    if done.returncode != 0:
        output = (done.stdout + done.stderr)[-4000:]
        raise Failed(f"{' '.join(words)}: status {done.returncode}\n{output}")
    return str(done.stdout)


def until(what: str, probe: Callable[[], T], seconds: float = 90) -> T:
    """The probe's first true answer. A probe that fails is tried again."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if answer := probe():
                return answer
            last = repr(answer)
        except (Failed, OSError, subprocess.TimeoutExpired) as error:
            last = str(error)
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s for {what}; last: {last}")
        time.sleep(0.3)


def temporary_folder(test: unittest.TestCase) -> Path:
    return Path(test.enterContext(tempfile.TemporaryDirectory()))


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def start(
    test: unittest.TestCase, log: Path, *command: str | Path, **options: Any
) -> "subprocess.Popen[bytes]":
    """Runs in the log's folder until the test ends. Standard output goes to LOG.out."""
    with Path(f"{log}.out").open("w") as out, log.open("w") as err:
        process = subprocess.Popen(
            command, cwd=log.parent, stdout=out, stderr=err, **options
        )
    test.addCleanup(process.wait)
    test.addCleanup(process.kill)
    return process


def documented(words: str) -> str:
    """The one code block of docs/clusters.md that has those words."""
    page = (ROOT / "docs/clusters.md").read_text()
    blocks: list[str] = re.findall(
        r"^```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL
    )
    (block,) = [block for block in blocks if words in block]
    return block


def replaced(text: str, old: str, new: str) -> str:
    if old not in text:
        raise AssertionError(f"no {old!r} in:\n{text}")
    return text.replace(old, new)


def local_result(spec: Path, generations: int, *options: str) -> Any:
    """The result of the spec in one process on this machine."""
    with tempfile.TemporaryDirectory() as store:
        stop = f"--set=stop.generations={generations}"
        here = ["--threads=8", "--store", store, "--json"]
        return json.loads(run(BINARY, "run", spec, stop, *options, *here))


def outcome(result: Any) -> dict[str, Any]:
    """The part of a result that no fault may change."""
    keys = ["state", "generations", "episodes", "failures", "digest", "best"]
    return {key: result[key] for key in keys}


def samples(exposition: str) -> dict[str, float]:
    """The values of a metrics page, by name and labels."""
    lines = (line for line in exposition.splitlines() if not line.startswith("#"))
    pairs = (line.rsplit(" ", 1) for line in lines if line)
    return {series: float(value) for series, value in pairs}


class Client:
    """An operator's view of a coordinator, through the archipel command."""

    def __init__(self, command: Callable[..., str]) -> None:
        self.command = command

    def ask(self, *arguments: str | Path) -> Any:
        return json.loads(self.command(*arguments, "--json"))

    def await_workers(self, names: list[str]) -> list[Any]:
        """Waits until just those hosts are connected, and each has played an episode."""

        def playing() -> list[Any]:
            workers = self.ask("workers")
            busy = [w for w in workers if w["episodes"] > 0]
            found = [w for name in names for w in busy if name in w["name"]]
            return found if len(found) == len(workers) == len(names) else []

        return until(f"episodes from each of {names}", playing)

    def await_progress(self, run_id: str) -> None:
        def generations() -> int:
            return int(self.ask("status", run_id)["generations"])

        before = until("a first generation", generations)
        until(f"a generation after {before}", lambda: generations() > before)

    def stop_soon(self, run_id: str) -> int:
        """Gives an endless run a last generation, and returns it."""
        self.command("pause", run_id)
        last = int(self.ask("status", run_id)["generations"]) + 3
        self.command("extend", run_id, f"--set=stop.generations={last}")
        return last
