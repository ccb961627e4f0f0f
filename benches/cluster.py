"""What the cluster costs. See docs/benchmarks.md.

cargo build --release --bin archipel --example rigged
python3 benches/cluster.py sphere    # needs: pip install deap pygmo
python3 benches/cluster.py thousand
python3 benches/cluster.py million
"""

import argparse
import array
import contextlib
import json
import multiprocessing
import os
import random
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

DIMENSIONS = 10
POPULATION = 256
REPEATS = 3
FOREVER = 10**9


class Lab:
    """A folder, and processes that end with it."""

    def __init__(self, program: Path, stack: contextlib.ExitStack) -> None:
        self.program, self.stack = program.resolve(), stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

    def start(
        self, *words: str, stdout: int = subprocess.PIPE, **env: str
    ) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [self.program, *words],
            cwd=self.folder,
            env=os.environ | env,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def spec(
        self,
        problem: str,
        islands: int,
        population: int,
        episodes: int,
        generations: int,
    ) -> str:
        (self.folder / "spec.toml").write_text(
            f"[problem]\n{problem}\n[[islands]]\nalgorithm = 'ga'\ncount = {islands}\npopulation = {population}\n"
            f"[evaluation]\nepisodes = {episodes}\nrecord = 'none'\n[stop]\ngenerations = {generations}\n"
        )
        return "spec.toml"

    def sphere(self, islands: int, population: int, generations: int) -> str:
        return self.spec(
            f"kind = 'function'\ndimensions = {DIMENSIONS}",
            islands,
            population,
            1,
            generations,
        )

    def serve(self, workers: int, **env: str) -> tuple[int, str, str]:
        """The coordinator's process id and two addresses, once all of the workers have joined."""
        server = self.start(
            "serve", "--json", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"
        )
        assert server.stdout
        addresses = json.loads(server.stdout.readline())
        for _ in range(workers):
            self.start(
                "worker",
                "--threads",
                "1",
                "--coordinator",
                addresses["grpc"],
                stdout=subprocess.DEVNULL,
                **env,
            )
        wait_until(lambda: metric(addresses["http"], "workers") == workers)
        return server.pid, addresses["grpc"], addresses["http"]

    def evaluations_per_second(self, *words: str) -> float:
        """Over the whole command, from its start to its printed result."""
        began = time.perf_counter()
        result = json.loads(self.start(*words, "--json").communicate()[0])
        return float(result["evaluations"]) / (time.perf_counter() - began)


@contextlib.contextmanager
def lab_of(program: Path) -> Iterator[Lab]:
    with contextlib.ExitStack() as stack:
        yield Lab(program, stack)


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def metric(address: str, name: str) -> float:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}/metrics") as page:
        values = dict(line.decode().rsplit(" ", 1) for line in page)
    return float(values[f"archipel_{name}"])


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return (
        int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
        / 1024
    )


def sphere_score(genes: Sequence[float]) -> tuple[float]:
    return (sum(gene * gene for gene in genes),)


def deap_rate(chunk: int, generations: int) -> float:
    from deap import algorithms, base, creator, tools

    if not hasattr(creator, "Genome"):
        creator.create("Least", base.Fitness, weights=(-1.0,))
        # DEAP copies an array much faster than a list.
        creator.create("Genome", array.array, typecode="d", fitness=creator.Least)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", sphere_score)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.1, indpb=0.1)
    toolbox.register("select", tools.selTournament, tournsize=3)
    population = [
        creator.Genome(random.uniform(-5, 5) for _ in range(DIMENSIONS))
        for _ in range(POPULATION)
    ]
    with multiprocessing.Pool(2) as pool:
        toolbox.register("map", pool.map, chunksize=chunk)
        began = time.perf_counter()
        # Every child is changed, so that DEAP's copying buys as many evaluations as it can.
        _, log = algorithms.eaSimple(
            population, toolbox, 0.5, 1.0, generations, verbose=False
        )
        return float(sum(log.select("nevals"))) / (time.perf_counter() - began)


def pygmo_rate(generations: int) -> float:
    import pygmo

    # pygmo has no sphere in C++. Rosenbrock is the nearest in cost: a few products a gene.
    population = pygmo.population(pygmo.rosenbrock(DIMENSIONS), POPULATION, seed=1)
    began = time.perf_counter()
    evolved = pygmo.algorithm(pygmo.sga(gen=generations, seed=1)).evolve(population)
    return float(evolved.problem.get_fevals()) / (time.perf_counter() - began)


def sphere(build: Path) -> None:
    def local() -> float:
        with lab_of(build / "archipel") as lab:
            return lab.evaluations_per_second(
                "run", lab.sphere(1, POPULATION, 10_000), "--threads", "1"
            )

    def remote(islands: int) -> float:
        with lab_of(build / "archipel") as lab:
            spec = lab.sphere(islands, POPULATION // islands, 6000)
            return lab.evaluations_per_second(
                "submit", spec, "--wait", "--coordinator", lab.serve(2)[1]
            )

    chunk = max([16, 32, 64, 128], key=lambda chunk: deap_rate(chunk, 60))
    deap, pygmo = (
        f"DEAP, two processes, chunks of {chunk}",
        "pygmo's sga, in one process",
    )
    contenders: dict[str, Callable[[], float]] = {
        deap: lambda: deap_rate(chunk, 200),
        pygmo: lambda: pygmo_rate(6000),
        "archipel run, one thread": local,
        "archipel, two workers, one island": lambda: remote(1),
        "archipel, two workers, four islands of 64": lambda: remote(4),
    }
    rounds = [
        {name: rate() for name, rate in contenders.items()} for _ in range(REPEATS)
    ]
    rates = {
        name: statistics.median(taken[name] for taken in rounds) for name in contenders
    }
    for name, rate in rates.items():
        print(
            f"{name:44}{rate:12,.0f}/s {rate / rates[deap]:6.1f} x DEAP {rate / rates[pygmo]:5.2f} x pygmo"
        )


def thousand(build: Path) -> None:
    workers, sleep, window = 1000, 0.1, 20
    with lab_of(build / "examples/rigged") as lab:
        pid, grpc, http = lab.serve(workers, RIGGED_SLEEP_MS=str(1000 * sleep))
        lab.start(
            "submit",
            lab.spec("kind = 'rigged'", 25, 64, 8, FOREVER),
            "--coordinator",
            grpc,
        ).wait()
        wait_until(lambda: metric(http, "episodes_total") > 20 * workers)
        before = time.perf_counter(), metric(http, "episodes_total"), cpu_seconds(pid)
        time.sleep(window)
        after = time.perf_counter(), metric(http, "episodes_total"), cpu_seconds(pid)
        seconds, episodes, cpu = (
            end - start for start, end in zip(before, after, strict=True)
        )
        print(
            f"{workers} worker processes: {100 * episodes * sleep / workers / seconds:.1f}% busy"
        )
        print(
            f"coordinator: {100 * cpu / seconds:.0f}% of a core, {1e6 * cpu / episodes:.0f} µs an episode, {peak_megabytes(pid):.0f} MB"
        )


def million(build: Path) -> None:
    for generations in (100_000, 1_000_000):
        with lab_of(build / "archipel") as lab:
            server = lab.start(
                "serve",
                "--json",
                "--threads",
                "1",
                "--listen",
                "127.0.0.1:0",
                "--http",
                "127.0.0.1:0",
            )
            assert server.stdout
            grpc = json.loads(server.stdout.readline())["grpc"]
            assert (
                lab.start(
                    "submit",
                    lab.sphere(2, 8, generations),
                    "--wait",
                    "--coordinator",
                    grpc,
                ).wait()
                == 0
            )
            stored = sum(
                path.stat().st_size
                for path in (lab.folder / ".archipel").glob("archipel.db*")
            )
            print(
                f"{generations:9,} generations: {peak_megabytes(server.pid):.1f} MB of memory, {stored / 2**20:.2f} MB of store"
            )


def main() -> None:
    benchmarks = {
        benchmark.__name__: benchmark for benchmark in (sphere, thousand, million)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument(
        "--build",
        type=Path,
        default=Path("target/release"),
        help="where the programs are",
    )
    arguments = parser.parse_args()
    benchmarks[arguments.benchmark](arguments.build)


if __name__ == "__main__":
    main()
