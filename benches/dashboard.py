"""What the dashboard's pages cost at scale, beside the page of a small run.

python3 benches/dashboard.py target/release/archipel
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

SPEC = """
[problem]
kind = "function"
function = "rosenbrock"

[[islands]]
algorithm = "sa"
population = 1

[stop]
generations = 40
"""
# In the order in which they are stored. A history is at its longest after 1,024 generations.
RUNS = [
    "--repeat=1000",
    "--set=islands.0.count=100 --set=stop.generations=1024",
    "--set=stop.generations=1000000",
]
PAGES = {
    "a small run": "/runs/1",
    "100 islands": "/runs/1001",
    "a million generations": "/runs/1002",
    "1,002 runs": "/",
}
REQUESTS = 10


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(url: str, server: int) -> tuple[float, float, int]:
    """A request's median seconds, the coordinator's CPU seconds for it, and its bytes."""
    before, times, size = cpu_seconds(server), [], 0
    for _ in range(REQUESTS):
        began = time.perf_counter()
        with urllib.request.urlopen(url) as response:
            size = len(response.read())
        times.append(time.perf_counter() - began)
    return statistics.median(times), (cpu_seconds(server) - before) / REQUESTS, size


def start(stack: ExitStack, words: list[str], log: int) -> subprocess.Popen[str]:
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log, text=True)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def line_with(text: str, process: subprocess.Popen[str]) -> str:
    assert process.stdout is not None
    return next(line for line in process.stdout if text in line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--workers", type=int, default=1000)
    parser.add_argument("--store", help="one that an earlier call filled, or a new one")
    options = parser.parse_args()
    # Each worker takes a pipe.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store, spec = Path(options.store or folder / "store"), folder / "spec.toml"
        spec.write_text(SPEC)
        for run in [] if store.exists() else RUNS:
            words = [options.program, "run", str(spec), f"--store={store}"]
            subprocess.run(words + run.split(), check=True, capture_output=True)

        ports = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--lease=1h"]
        serve = [options.program, "serve", "--json", f"--store={store}", *ports]
        # Its log of a thousand workers would fill a pipe that nobody reads.
        server = start(stack, serve, subprocess.DEVNULL)
        addresses = json.loads(line_with("grpc", server))
        dashboard = f"http://{addresses['http']}"
        costs = {
            name: measure(dashboard + path, server.pid) for name, path in PAGES.items()
        }

        join = [
            options.program,
            "worker",
            "--threads=1",
            f"--coordinator={addresses['grpc']}",
        ]
        workers = [
            start(stack, join, subprocess.STDOUT) for _ in range(options.workers)
        ]
        for worker in workers:
            line_with("working for the coordinator", worker)
        costs[f"{len(workers):,} workers"] = measure(f"{dashboard}/workers", server.pid)

    baseline = costs["a small run"][0]
    print(f"{'PAGE':24}{'MS':>8}{'RATIO':>8}{'CPU MS':>8}{'KB':>8}")
    for name, (seconds, cpu, size) in costs.items():
        figures = [1000 * seconds, seconds / baseline, 1000 * cpu, size / 1000]
        print(f"{name:24}" + "".join(f"{figure:8.1f}" for figure in figures))


if __name__ == "__main__":
    main()
