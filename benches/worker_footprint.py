"""A worker's memory when idle, and the time from its start to its first batch.

python3 benches/worker_footprint.py target/release/archipel
"""

import statistics
import sys
import time

from runner import BINARY, ROOT, Lab, Server, megabytes, timed, wait_until

STARTS = 21
POLL = 0.001


def measure(lab: Lab, server: Server) -> None:
    words = ["worker", "--coordinator", server.grpc, "--threads=2"]
    worker = lab.start(*words)
    wait_until(lambda: server.metric("workers") == 1, POLL)
    resident, own = (
        megabytes(worker.pid, key) * 2**20 / 1e6 for key in ["VmRSS", "RssAnon"]
    )
    print(f"idle worker: {resident:.1f} MB resident, {own:.1f} MB of it not shared")

    lab.submit(server, ROOT / "examples/tetris.toml", "--set=stop.steps=1e12")
    starts, baselines = [], []
    for _ in range(STARTS):
        worker.terminate()
        worker.wait()
        wait_until(lambda: server.metric("workers") == 0, POLL)
        began = time.perf_counter()
        timed([lab.binary, "--version"])
        baselines.append(1000 * (time.perf_counter() - began))
        began = time.perf_counter()
        worker = lab.start(*words)
        wait_until(lambda: server.metric("busy_threads") > 0, POLL)
        starts.append(1000 * (time.perf_counter() - began))
    print(
        f"start to first batch: median {statistics.median(starts):.1f} ms, "
        f"slowest of {STARTS} {max(starts):.1f} ms "
        f"(archipel --version: median {statistics.median(baselines):.1f} ms)"
    )


if __name__ == "__main__":
    with Lab(sys.argv[1] if len(sys.argv) > 1 else BINARY) as lab:
        measure(lab, lab.serve())
