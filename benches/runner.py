"""What the benchmarks share: writing a spec, running the binary, and printing a table."""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from subprocess import DEVNULL, PIPE, Popen, run
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BINARY = "target/release/archipel"
Json = dict[str, Any]
# A proxy from the environment cannot reach a coordinator on loopback.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Failed(SystemExit):
    """Unless it is caught, the benchmark ends with its message."""


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--archipel", default=BINARY, help="the binary")
    return options


def to_toml(value: object) -> str:
    """An inline value. Text, numbers and booleans are written as in JSON."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k} = {to_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(to_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def python_problem(script: Path, *arguments: object, **settings: object) -> Json:
    """The `problem` table of an evaluator that this Python runs."""
    command = [sys.executable, str(script.resolve()), *map(str, arguments)]
    return {"kind": "command", "command": command, "files": [], **settings}


def islands(algorithm: str) -> Json:
    """The keys of a spec with one such island, or none for "defaults"."""
    return {} if algorithm == "defaults" else {"islands": [{"algorithm": algorithm}]}


def timed(command: Sequence[object], folder: Path | None = None) -> tuple[str, float]:
    """A command's output and the CPU seconds that it took."""
    words = list(map(str, command))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = run(words, cwd=folder, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise Failed(f"{' '.join(words)} failed:\n{done.stderr}")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return done.stdout, seconds


def call(*command: object) -> Json:
    """The JSON object that a command prints, with its `cpu_seconds` and `wall_seconds`."""
    began = time.perf_counter()
    output, cpu = timed(command)
    wall = time.perf_counter() - began
    return {**json.loads(output), "cpu_seconds": cpu, "wall_seconds": wall}


def wait_until(holds: Callable[[], bool], pause: float = 0.1) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            raise Failed("gave up waiting for the coordinator")
        time.sleep(pause)


def megabytes(pid: int, key: str) -> float:
    """A figure of a process's memory, such as VmRSS, in units of 2^20 bytes."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{key}:")[1].split()[0]) / 1024


@dataclass
class Server:
    pid: int
    grpc: str
    http: str

    def get(self, path: str) -> bytes:
        with DIRECT.open(f"http://{self.http}{path}", timeout=120) as page:
            return bytes(page.read())

    def metric(self, name: str) -> float:
        page = self.get("/metrics").decode()
        return float(page.split(f"\narchipel_{name} ")[1].split()[0])

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Lab(ExitStack):
    """A temporary folder with a store, and processes that end with it."""

    def __init__(self, binary: str | Path, store: Path | None = None) -> None:
        super().__init__()
        self.binary = binary
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.store = store or self.folder / "store"

    def write(self, spec: Json | Path) -> Path:
        """The spec as a file, unless it is one."""
        if isinstance(spec, Path):
            return spec
        path = self.folder / "spec.toml"
        path.write_text("".join(f"{k} = {to_toml(v)}\n" for k, v in spec.items()))
        return path

    def call(self, *words: object) -> Json:
        return call(self.binary, *words, "--store", self.store, "--json")

    def run(self, spec: Json | Path, *options: object, threads: int | None = 1) -> Json:
        """`None` is every core."""
        limit = [f"--threads={threads}"] if threads else []
        return self.call("run", self.write(spec), *limit, *options)

    def submit(self, server: Server, spec: Json | Path, *options: object) -> Json:
        words = ["submit", self.write(spec), "--coordinator", server.grpc, "--json"]
        return call(self.binary, *words, *options)

    def start(
        self,
        *words: str,
        env: dict[str, str] | None = None,
        stdin: int | None = None,
        stdout: int = DEVNULL,
    ) -> Popen[bytes]:
        command, variables = [self.binary, *words], os.environ | (env or {})
        process = Popen(
            command, env=variables, stdin=stdin, stdout=stdout, stderr=DEVNULL
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def serve(self, *options: str) -> Server:
        ports = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0"]
        words = ["serve", "--json", f"--store={self.store}", *ports, *options]
        process = self.start(*words, stdout=PIPE)
        assert process.stdout
        addresses = json.loads(process.stdout.readline())
        return Server(process.pid, addresses["grpc"], addresses["http"])

    def add_workers(self, server: Server, count: int, **env: str) -> None:
        """Each has one thread. It returns once all have joined."""
        for _ in range(count):
            self.start("worker", "--threads=1", f"--coordinator={server.grpc}", env=env)
        wait_until(lambda: server.metric("workers") == count)


def search(
    binary: str | Path, spec: Json | Path, *options: object, threads: int | None = 1
) -> Json:
    """The result of one run, in a store of its own."""
    with Lab(binary) as lab:
        return lab.run(spec, *options, threads=threads)


def cached(folder: Path | None, name: str, measure: Callable[[], Any]) -> Any:
    """A result as JSON, which `folder` keeps between runs."""
    if folder is None:
        return measure()
    kept = folder / f"{name}.json"
    if not kept.exists():
        result = json.dumps(measure())
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(result)
    return json.loads(kept.read_text())


def comparison_parser(
    description: str | None, solvers: Sequence[str]
) -> argparse.ArgumentParser:
    """For a benchmark that counts evaluations, so that its solvers need not run together."""
    options = parser(description)
    options.add_argument(
        "--cache", type=Path, help="a folder that keeps results between runs"
    )
    if solvers:
        options.add_argument("--solvers", nargs="+", choices=solvers, default=solvers)
    # Each evaluator would otherwise start a pool of threads that it never uses.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    return options


def width(solver: str) -> Json:
    """The keys of a spec for "parallel-N", or none for "defaults"."""
    name, _, threads = solver.partition("-")
    return {"search": {"parallel": int(threads)}} if name == "parallel" else {}


def serve(reply: Callable[[Json], Json]) -> None:
    """Acts as an evaluator, given the reply to a request."""
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps({"id": request["id"], **reply(request)}), flush=True)


def verdict(claims: Iterable[tuple[bool, str]]) -> int:
    """Prints whether each claim holds, and returns the exit status."""
    status = 0
    for holds, text in claims:
        print("holds" if holds else "FAILS", text)
        status |= not holds
    return status


def estimate(sample: Sequence[float]) -> tuple[float, float]:
    """The mean, and its standard error."""
    return mean(sample), stdev(sample) / len(sample) ** 0.5


def mean_and_error(sample: Sequence[float], digits: int = 1, scale: float = 1) -> str:
    return " ± ".join(f"{scale * figure:,.{digits}f}" for figure in estimate(sample))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    row(*names)
    print("|---" * len(names) + "|")
