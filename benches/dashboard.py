"""What the dashboard's pages cost at scale, beside the page of a small run.

python3 benches/dashboard.py target/release/archipel
"""

import argparse
import statistics
import time
from pathlib import Path

from runner import Lab, Server, timed

SPEC = {
    "problem": {"kind": "function", "function": "rosenbrock"},
    "islands": [{"algorithm": "sa", "population": 1}],
    "stop": {"generations": 40},
}
# In the order in which they are stored. A history is at its longest after 1,024 generations.
RUNS = [
    "--repeat=1000",
    "--set=islands.0.count=100 --set=stop.generations=1024",
    "--set=stop.generations=1000000",
    "--set=islands.0.population=100 --set=stop.generations=10000 --set=evaluation.record=all",
]
PAGES = {
    "a small run": "/runs/1",
    "100 islands": "/runs/1001",
    "a million generations": "/runs/1002",
    "a million evaluations": "/runs/1003/analysis",
    "1,003 runs": "/",
}
REQUESTS = 10


def measure(server: Server, path: str) -> tuple[float, float, float, int]:
    """The first request's seconds, the median, the coordinator's CPU seconds for one, and its bytes."""
    before, times, size = server.cpu_seconds(), [], 0
    for _ in range(REQUESTS):
        began = time.perf_counter()
        size = len(server.get(path))
        times.append(time.perf_counter() - began)
    cpu = (server.cpu_seconds() - before) / REQUESTS
    return times[0], statistics.median(times), cpu, size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--workers", type=int, default=1000)
    parser.add_argument(
        "--store", type=Path, help="one that an earlier call filled, or a new one"
    )
    options = parser.parse_args()
    with Lab(options.program, options.store) as lab:
        words = [lab.binary, "run", lab.write(SPEC), "--store", lab.store]
        for run in [] if lab.store.exists() else RUNS:
            timed(words + run.split())
        server = lab.serve("--lease=1h")
        costs = {name: measure(server, path) for name, path in PAGES.items()}
        lab.add_workers(server, options.workers)
        costs[f"{options.workers:,} workers"] = measure(server, "/workers")

    baseline = costs["a small run"][1]
    print(f"{'PAGE':24}{'FIRST':>8}{'MS':>8}{'RATIO':>8}{'CPU MS':>8}{'KB':>8}")
    for name, (first, seconds, cpu, size) in costs.items():
        figures = [
            1000 * first,
            1000 * seconds,
            seconds / baseline,
            1000 * cpu,
            size / 1000,
        ]
        print(f"{name:24}" + "".join(f"{figure:8.1f}" for figure in figures))


if __name__ == "__main__":
    main()
