"""What the cluster costs. See docs/benchmarks.md.

cargo build --release --bin archipel --example rigged
python3 benches/cluster.py sphere    # needs: pip install deap pygmo
python3 benches/cluster.py against --baseline OTHER/target/release
python3 benches/cluster.py slow_step
python3 benches/cluster.py thousand
python3 benches/cluster.py million
"""

import argparse
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from deap_peer import DIMENSIONS, POPULATION, best_chunk, deap_rate
from runner import Failed, Json, Lab, call, megabytes, search, wait_until

REPEATS = 3
FOREVER = 10**9
SPHERE = {"kind": "function", "dimensions": DIMENSIONS}


def ga_spec(problem: Json, islands: int, population: int, generations: int) -> Json:
    return {
        "problem": problem,
        "islands": [{"algorithm": "ga", "count": islands, "population": population}],
        "evaluation": {"record": "none"},
        "stop": {"generations": generations},
    }


def rate_of(result: Json) -> float:
    """Evaluations a second over the whole command, from its start to its printed result."""
    return float(result["evaluations"] / result["wall_seconds"])


def pygmo_rate(generations: int) -> float:
    import pygmo

    # pygmo has no sphere in C++. Rosenbrock is the nearest in cost: a few products a gene.
    population = pygmo.population(pygmo.rosenbrock(DIMENSIONS), POPULATION, seed=1)
    began = time.perf_counter()
    evolved = pygmo.algorithm(pygmo.sga(gen=generations, seed=1)).evolve(population)
    return float(evolved.problem.get_fevals()) / (time.perf_counter() - began)


def local_rate(build: Path) -> float:
    return rate_of(search(build / "archipel", ga_spec(SPHERE, 1, POPULATION, 10_000)))


def remote_rate(build: Path, islands: int) -> float:
    with Lab(build / "archipel") as lab:
        server = lab.serve()
        lab.add_workers(server, 2)
        spec = ga_spec(SPHERE, islands, POPULATION // islands, 6000)
        return rate_of(lab.submit(server, spec, "--wait"))


OURS: dict[str, Callable[[Path], float]] = {
    "archipel run, one thread": local_rate,
    "archipel, two workers, one island": lambda build: remote_rate(build, 1),
    "archipel, two workers, four islands of 64": lambda build: remote_rate(build, 4),
}


def sphere(build: Path) -> None:
    chunk = best_chunk()
    deap, pygmo = (
        f"DEAP, two processes, chunks of {chunk}",
        "pygmo's sga, in one process",
    )
    contenders: dict[str, Callable[[], float]] = {
        deap: lambda: deap_rate(chunk, 200),
        pygmo: lambda: pygmo_rate(6000),
        **{name: partial(rate, build) for name, rate in OURS.items()},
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


def against(build: Path, baseline: Path) -> None:
    """The sphere's rates over those of another build, by turns."""
    for name, rate in OURS.items():
        ratios = sorted(rate(build) / rate(baseline) for _ in range(15))
        low, middle, high = statistics.quantiles(ratios)
        print(
            f"{name:44}{middle:5.2f} x the baseline, quartiles {low:.2f} to {high:.2f}"
        )


def slow_step(build: Path) -> None:
    """A light run and the probes, alone and beside one long step of CMA-ES."""
    island = {"algorithm": "cmaes", "diagonal": False, "population": 400}
    problem = SPHERE | {"dimensions": 2000}
    slow = {"problem": problem, "islands": [island], "stop": {"generations": 1}}
    light = ga_spec(SPHERE, 4, POPULATION // 4, 10_000)

    def measure(is_beside: bool) -> tuple[float, float, float]:
        with Lab(build / "archipel") as lab, ThreadPoolExecutor() as pool:
            server = lab.serve()
            lab.add_workers(server, 2)
            if is_beside:
                lab.submit(server, slow)
                wait_until(lambda: server.metric("episodes_total") == 400)
                # Until the checkpoint of its first state is written.
                time.sleep(3)
            result = pool.submit(lab.submit, server, light, "--wait")
            status = ["status", 1, "--coordinator", server.grpc, "--json"]
            health = answer = 0.0
            while not wait([result], 0.5).done:
                began = time.perf_counter()
                server.get("/healthz")
                health = max(health, time.perf_counter() - began)
                answer = max(answer, call(lab.binary, *status)["wall_seconds"])
            if is_beside and call(lab.binary, *status)["generations"] > 0:
                raise Failed("the slow step ended before the light run")
            if server.metric("retries_total") > 0:
                raise Failed("a worker lost its work")
            return rate_of(result.result()), health, answer

    pairs = [(measure(False), measure(True)) for _ in range(7)]
    share = statistics.median(beside[0] / alone[0] for alone, beside in pairs)
    health, answer = (max(beside[at] for _, beside in pairs) for at in (1, 2))
    print(f"the light run keeps {share:.0%} of its speed")
    print(f"the slowest answers: /healthz {health:.3f} s, status {answer:.3f} s")


def thousand(build: Path) -> None:
    workers, sleep, window = 1000, 0.1, 20
    with Lab(build / "examples/rigged") as lab:
        server = lab.serve()
        lab.add_workers(server, workers, RIGGED_SLEEP_MS=str(1000 * sleep))
        spec = ga_spec({"kind": "rigged"}, 25, 64, FOREVER)
        lab.submit(server, spec, "--set=evaluation.episodes=8")
        wait_until(lambda: server.metric("episodes_total") > 20 * workers)

        def counters() -> tuple[float, float, float]:
            episodes = server.metric("episodes_total")
            return time.perf_counter(), episodes, server.cpu_seconds()

        before = counters()
        time.sleep(window)
        after = counters()
        seconds, episodes, cpu = (
            end - start for start, end in zip(before, after, strict=True)
        )
        print(
            f"{workers} worker processes: {100 * episodes * sleep / workers / seconds:.1f}% busy"
        )
        print(
            f"coordinator: {100 * cpu / seconds:.0f}% of a core, {1e6 * cpu / episodes:.0f} µs an episode, {megabytes(server.pid, 'VmHWM'):.0f} MB"
        )


def million(build: Path) -> None:
    for generations in (100_000, 1_000_000):
        with Lab(build / "archipel") as lab:
            server = lab.serve("--threads=1")
            lab.submit(server, ga_spec(SPHERE, 2, 8, generations), "--wait")
            stored = sum(path.stat().st_size for path in lab.store.glob("archipel.db*"))
            print(
                f"{generations:9,} generations: {megabytes(server.pid, 'VmHWM'):.1f} MB of memory, {stored / 2**20:.2f} MB of store"
            )


def main() -> None:
    benchmarks = {
        benchmark.__name__: benchmark
        for benchmark in (sphere, slow_step, thousand, million)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=[*benchmarks, "against"])
    parser.add_argument("--baseline", type=Path, help="another build, for `against`")
    parser.add_argument(
        "--build",
        type=Path,
        default=Path("target/release"),
        help="where the programs are",
    )
    arguments = parser.parse_args()
    if arguments.benchmark != "against":
        benchmarks[arguments.benchmark](arguments.build)
    elif arguments.baseline:
        against(arguments.build, arguments.baseline)
    else:
        parser.error("`against` needs --baseline")


if __name__ == "__main__":
    main()
