"""A worker's memory when idle, and the time from its start to its first batch.

python3 benches/worker_footprint.py target/release/archipel
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

STARTS = 21
SPEC = Path(__file__).parent.parent / "examples/tetris.toml"


@contextmanager
def process(*command: str) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        try:
            yield child
        finally:
            child.terminate()


def number(name: str, text: str) -> float:
    (value,) = re.findall(rf"^{name}\s+(\S+)", text, re.MULTILINE)
    return float(value)


def until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("gave up waiting for the coordinator's metrics to change")
        time.sleep(0.001)


def measure(binary: str, grpc: str, http: str) -> None:
    def metric(name: str) -> float:
        with urllib.request.urlopen(f"http://{http}/metrics", timeout=30) as page:
            return number(f"archipel_{name}", page.read().decode())

    worker = [binary, "worker", "--coordinator", grpc, "--threads=2"]
    with process(*worker) as idle:
        until(lambda: metric("workers") == 1)
        status = Path(f"/proc/{idle.pid}/status").read_text()
    resident, own = (number(key, status) * 1024 / 1e6 for key in ["VmRSS:", "RssAnon:"])
    print(f"idle worker: {resident:.1f} MB resident, {own:.1f} MB of it not shared")

    submit = [
        binary,
        "submit",
        str(SPEC),
        "--coordinator",
        grpc,
        "--set=stop.steps=1e12",
    ]
    subprocess.run(submit, check=True, capture_output=True)
    starts, baselines = [], []
    for _ in range(STARTS):
        until(lambda: metric("workers") == 0)
        began = time.perf_counter()
        subprocess.run([binary, "--version"], check=True, capture_output=True)
        baselines.append(1000 * (time.perf_counter() - began))
        began = time.perf_counter()
        with process(*worker):
            until(lambda: metric("busy_threads") > 0)
            starts.append(1000 * (time.perf_counter() - began))
    print(
        f"start to first batch: median {statistics.median(starts):.1f} ms, "
        f"slowest of {STARTS} {max(starts):.1f} ms "
        f"(archipel --version: median {statistics.median(baselines):.1f} ms)"
    )


def main(binary: str) -> None:
    anywhere = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0"]
    with (
        tempfile.TemporaryDirectory() as store,
        process(binary, "serve", *anywhere, "--store", store, "--json") as serve,
    ):
        assert serve.stdout
        measure(binary, **json.loads(serve.stdout.readline()))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "target/release/archipel")
