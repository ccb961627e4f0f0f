"""Records what a release's binary does, for tests/e2e/release. See docs/contributing.md.

    python3 tests/release/make.py target/release/archipel

It reads tests/release/VERSION/specs and writes beside it, unless anything else is there already.
"""

import argparse
import csv
import gzip
import hashlib
import io
import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

HERE = Path(__file__).resolve().parent
Json = dict[str, Any]


@dataclass
class Case:
    """A run of specs/NAME.toml, and how it is stopped."""

    name: str
    generation: int
    stop: Literal["interrupt", "kill", "pause", "cancel", "finish"] = "interrupt"
    # Episodes to play after that generation, to stop in a later round or in validation.
    episodes: int = 0
    # Changes that `extend` makes halfway to that generation, or at the run's end if that is sooner.
    extend: str = ""
    # Of a spec that relies on defaults: whether a test can afford its whole search.
    is_short: bool = False


# Each store's runs. `serve` continues those of "killed", and `run --resume` those of "defaults".
STORES = {
    "stopped": [
        Case("function-restarts", 170),
        Case(
            "tetris-racing",
            14,
            episodes=330,
            extend="evaluation.episodes=12 evaluation.rounds=2",
        ),
        Case("tetris-selection", 3, episodes=100),
        Case("tetris-finished", 0, "finish"),
        Case("rps-table", 8, "pause"),
        Case("rps-learner", 3, "cancel"),
        Case("pvz-schedule", 30),
        Case("pvz-policy", 4),
        Case("micromouse-generated", 9, "pause"),
        Case("micromouse-maze", 4),
        Case("pincer-validation", 3, episodes=250),
        Case("command-persistent", 4, "pause"),
        Case("command-restarts", 55),
    ],
    "killed": [
        Case("function-start", 7, "kill"),
        Case("rps-adaptive", 4, "kill"),
        Case("pincer", 3, "kill"),
        Case("command-once", 4, "kill"),
    ],
    "defaults": [
        Case("default-function", 20, is_short=True),
        Case(
            "default-function-extended", 30, extend="stop.generations=90", is_short=True
        ),
        Case("default-tetris", 1),
        Case("default-tetris-dt", 1),
        Case("default-tetris-rich", 1),
        Case("default-tetris-estimated", 1),
        Case("default-rps", 10),
        Case(
            "default-rps-extended",
            4,
            extend="stop.generations=25 evaluation.episodes=2",
            is_short=True,
        ),
        Case("default-rps-learner", 1),
        Case("default-rps-adaptive", 1),
        Case("default-pvz", 10),
        Case("default-pvz-small", 1),
        Case("default-pvz-unknown-schedule", 1),
        Case("default-pvz-policy", 1),
        Case("default-pvz-unknown-policy", 1),
        Case("default-micromouse", 1),
        Case("default-micromouse-maze", 2, is_short=True),
        Case("default-micromouse-held-out", 2, is_short=True),
        Case("default-micromouse-folder", 1),
        Case("default-pincer", 1),
        Case("default-command-numbers", 3),
        Case("default-command-numbers-noisy", 3),
        Case("default-command-tuning", 1),
        Case("default-command-ordering", 3),
        Case("default-command-ordering-noisy", 1),
    ],
}

# What a spec and a seed decide.
RESULT = "state stopped_by generations evaluations episodes steps failures digest reproducible best baselines"

# Lines whose `--json` documents are recorded, in this order. The default store is a copy of "stopped".
# `@` stands for a coordinator with one worker, which offers no command, so that its run 1 stays still.
DOCUMENTS = """
    list
    status 2
    status 4
    status 12
    status 2 --spec
    best 2
    export 2
    export 12 --table evaluations
    report 2 4 --out report.html
    validate 2 --episodes 4
    resume 7
    extend 4 --set stop.generations=20
    watch 4
    run command-persistent.toml
    run rps-table.toml --repeat 2
    submit command-once.toml @
    pause 1 @
    resume 1 @
    extend 1 --set stop.generations=20 @
    cancel 1 @
    remove 1 @
    submit tetris-finished.toml --wait @
    submit rps-table.toml --repeat 2 --wait @
    workers @
    list @
    check tetris-racing.toml
    check command-persistent.toml
    eval tetris --set height=5 --genome dellacherie --episodes 2
    eval tetris --set height=5 --genome dellacherie --episodes 1
    eval rps --genome rock --episodes 1
    eval pvz-schedule.toml --genome optimal
    eval micromouse --genome flood --episodes 1
    eval pincer --genome chase --episodes 1
    eval function --set dimensions=2 --genome [1,2]
    replay micromouse-maze.toml --genome flood
    replay micromouse-maze.toml --genome flood --out replay.html
    fit pvz waves.txt
    problems
    algorithms
"""
# Lines that print CSV, or write it to episodes.csv.
TABLES = """
    export 2 --table history
    export 2 --table evaluations
    export 12 --table evaluations
    eval tetris --set height=5 --genome dellacherie --episodes 2 --out episodes.csv
    eval rps --genome rock --episodes 2 --out episodes.csv
    eval pvz-schedule.toml --genome optimal --out episodes.csv
    eval micromouse --genome flood --episodes 2 --out episodes.csv
    eval pincer --genome chase --episodes 2 --out episodes.csv
"""


class Lab:
    """The binary in a copy of the specs' folder."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder

    def text(self, line: str) -> str:
        done = subprocess.run(
            [self.binary, *line.split()],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"archipel {line}:\n{done.stderr}")
        return done.stdout

    def json(self, line: str) -> Any:
        return json.loads(self.text(f"{line} --json"))

    @contextmanager
    def start(self, line: str) -> Iterator[subprocess.Popen[bytes]]:
        words = [str(self.binary), *line.split()]
        with subprocess.Popen(
            words, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def copy_store(self, source: Path, name: str) -> None:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir(parents=True)
        for path in source.glob("archipel.db*"):
            # SQLite rebuilds the log's index.
            if not path.name.endswith("-shm"):
                shutil.copyfile(path, self.folder / name / path.name)


def until(
    holds: Callable[[], object],
    meanwhile: Callable[[], object] = lambda: time.sleep(0.01),
) -> None:
    deadline = time.monotonic() + 300
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        meanwhile()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def slow_worker(lab: Lab, port: int, offer: str) -> Iterator[Callable[[], None]]:
    """A worker behind a relay. Each call passes on a few results, so a run can be stopped anywhere."""
    with ExitStack() as stack:
        relay = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        relay.settimeout(60)
        address = f"127.0.0.1:{relay.getsockname()[1]}"
        stack.enter_context(
            lab.start(
                f"worker --name worker --threads 1 --coordinator {address} {offer}"
            )
        )
        worker = stack.enter_context(relay.accept()[0])
        coordinator = stack.enter_context(socket.create_connection(("127.0.0.1", port)))

        def step() -> None:
            for ready in select.select([worker, coordinator], [], [], 0.1)[0]:
                if ready is worker:
                    coordinator.sendall(worker.recv(400))
                else:
                    worker.sendall(coordinator.recv(1 << 20))

        yield step


def offer_of(name: str) -> str:
    return f"--offer {name}.toml" if "command" in name else ""


def sets(changes: str) -> str:
    return " ".join(f"--set {change}" for change in changes.split())


def stop_in_mid_run(lab: Lab, store: str, run: int, case: Case) -> None:
    spec, port = f"{case.name}.toml", free_port()
    place, remote = f"--store {store}", f"--coordinator 127.0.0.1:{port}"
    # Runs that are paused or cancelled go through `serve`, which stores no folder with them.
    is_submitted = case.stop in ("pause", "cancel")
    owner = "serve --http 127.0.0.1:0" if is_submitted else f"run {spec}"
    halfway, extend = case.generation // 2, case.extend
    if (
        extend
        and (lab.json(f"check {spec}")["stop"].get("generations") or halfway) < halfway
    ):
        lab.text(f"run {spec} {place}")
        # `extend` computes by itself unless a coordinator has the run.
        with lab.start(
            f"serve --http 127.0.0.1:0 --listen 127.0.0.1:{port} {place}"
        ) as server:
            until(lambda: accepts(port))
            lab.text(f"extend {run} {sets(extend)} {remote}")
            server.terminate()
            server.wait()
        owner, extend = f"{owner} --resume", ""

    def status() -> Json:
        return dict(lab.json(f"status {run} {remote}"))

    def episodes_beyond() -> int:
        return int(lab.json(f"workers {remote}")[0]["episodes"] - status()["episodes"])

    with lab.start(
        f"{owner} {place} --threads 0 --listen 127.0.0.1:{port} --lease 1h"
    ) as process:
        until(lambda: accepts(port))
        if is_submitted:
            lab.text(f"submit {spec} --key {case.name} {remote}")
        until(lambda: len(lab.json(f"list {remote}")) == run)
        with slow_worker(lab, port, offer_of(case.name)) as step:
            if extend:
                until(lambda: status()["generations"] >= halfway, step)
                lab.text(f"extend {run} {sets(extend)} {remote}")
            until(lambda: status()["generations"] >= case.generation, step)
            until(lambda: not case.episodes or episodes_beyond() >= case.episodes, step)
            reached = status()
            assert reached["state"] == "running", f"{case.name} ended too soon"
            if case.stop == "kill":
                until(
                    lambda: (
                        lab.json(f"status {run} {place}")["generations"]
                        >= reached["generations"]
                    )
                )
            elif is_submitted:
                lab.text(f"{case.stop} {run} {remote}")
            process.send_signal(
                signal.SIGKILL if case.stop == "kill" else signal.SIGINT
            )
            process.wait()


def result_of(status: Json) -> Json:
    assert status["state"] == "finished" and status["reproducible"], status
    return {key: status[key] for key in RESULT.split()}


def exports(lab: Lab, run: int, store: str, is_recorded: bool) -> Json:
    """Each table's checksum, without the columns that hold a time or a message."""
    tables = {}
    for table in ["history", "evaluations"] if is_recorded else ["history"]:
        rows = csv.DictReader(
            io.StringIO(lab.text(f"export {run} --table {table} --store {store}"))
        )
        columns = [
            name for name in rows.fieldnames or [] if name not in ("seconds", "failure")
        ]
        text = "".join("\t".join(row[name] for name in columns) + "\n" for row in rows)
        tables[table] = {
            "columns": columns,
            "sha256": hashlib.sha256(text.encode()).hexdigest(),
        }
    return tables


def record_run(lab: Lab, kept: Path, run: int, case: Case) -> Json:
    """Continues a copy of the run, and checks it against one that was never stopped."""
    lab.copy_store(kept, "copy")
    stopped = lab.json(f"status {run} --store copy")
    # Advice may be reworded.
    del stopped["notices"]
    record = {"name": case.name, "offer": offer_of(case.name), "stopped": stopped}
    line = f"resume {run}"
    if case.stop == "finish":
        line = f"extend {run} --set stop.generations={stopped['generations'] + 10}"
    if kept.name == "defaults":
        cut = sets(
            f"stop.generations={stopped['generations'] + 1} evaluation.validation_episodes=2"
        )
        checked = lab.folder / f"{case.name}.checked.toml"
        checked.write_text(lab.text(f"check {case.name}.toml"))
        arguments = f"{checked.name} --set stop= {cut}"
        record["checked"] = {
            "arguments": arguments,
            "result": result_of(lab.json(f"run {arguments} --store fresh")),
        }
        line = (
            f"run {case.name}.toml --resume" if case.is_short else f"extend {run} {cut}"
        )
    offer = "" if line.startswith("run") else record["offer"]
    result = result_of(lab.json(f"{line} {offer} --store copy"))
    (lab.folder / "whole.toml").write_text(
        lab.text(f"status {run} --spec --store copy")
    )
    assert result == result_of(lab.json("run whole.toml --store fresh")), case.name
    is_recorded = lab.json("check whole.toml")["evaluation"]["record"] == "all"
    return record | {
        "line": line,
        "result": result,
        "exports": exports(lab, run, "copy", is_recorded),
    }


def shape(value: Any, path: str = "$") -> Iterator[str]:
    """Each value's path and type. An item of a list goes by its `key` or `name`, if it has one."""
    names = {
        dict: "object",
        list: "array",
        str: "string",
        int: "integer",
        float: "float",
        bool: "boolean",
    }
    # What is null here may have a value in other cases, so only its key is held.
    yield path if value is None else f"{path}: {names[type(value)]}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from shape(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            is_named = isinstance(item, dict) and path.endswith(("settings", "presets"))
            yield from shape(
                item, f"{path}[{item.get('key', item.get('name')) if is_named else ''}]"
            )


def held_shape(line: str, document: Any) -> list[str]:
    # Advice comes and goes with timing, and the default search may change.
    free = [] if line.startswith("status") else [r"notices\["]
    if line.startswith(("init", "problems")):
        free += [r"stop\.", r"islands\[\]\.(?!algorithm|count|population)"]
    if line in ("problems", "algorithms"):
        free += [r"\[\]\.\w+[.\[]"]
    return sorted(
        {
            path
            for path in shape(document)
            if not any(re.search(part, path) for part in free)
        }
    )


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.strip().splitlines()]


def record_documents(lab: Lab) -> Json:
    lines = lines_of(DOCUMENTS)
    for problem in lab.json("problems"):
        lines += [f"problems {problem['name']}", f"init {problem['name']}"]
    lines += [f"algorithms {algorithm['name']}" for algorithm in lab.json("algorithms")]
    with lab.start(
        "serve --json --store served --listen 127.0.0.1:0 --http 127.0.0.1:0"
    ) as server:
        assert server.stdout
        documents = {"serve": json.loads(server.stdout.readline())}
        remote = f"--coordinator {documents['serve']['grpc']}"
        with lab.start(f"worker --threads 1 {remote}"):
            until(lambda: lab.json(f"workers {remote}"))
            documents |= {line: lab.json(line.replace("@", remote)) for line in lines}
    return {line: held_shape(line, document) for line, document in documents.items()}


def record_columns(lab: Lab) -> Json:
    def header(line: str) -> str:
        printed = lab.text(line)
        return (
            (lab.folder / "episodes.csv").read_text() if "--out" in line else printed
        ).splitlines()[0]

    return {line: header(line) for line in lines_of(TABLES)}


def record_help(lab: Lab) -> Json:
    def options(command: str) -> Json:
        text = lab.text(f"{command} -h")
        flags = re.findall(r"^ +((?:-\w, )?--[\w-]+(?: <)?)", text, re.MULTILINE)
        values = re.findall(r"\[possible\s+values:([^]]+)]", text)
        words = re.findall(r"[\w-]+", " ".join(values)) + re.findall(
            r"ARCHIPEL_\w+", text
        )
        return {"flags": flags, "words": sorted(set(words))}

    listed = lab.text("-h").split("Commands:\n")[1].split("\n\n")[0]
    commands = re.findall(r"^  (\w+)", listed, re.MULTILINE)
    return {
        command: options(command) for command in ["", *commands] if command != "help"
    }


def write_lines(path: Path, document: Json) -> None:
    """A JSON object with a line for each key."""
    lines = (
        f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}"
        for key, value in document.items()
    )
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(lab: Lab, out: Path) -> None:
    for store, cases in STORES.items():
        for run, case in enumerate(cases, 1):
            print(store, case.name, flush=True)
            if case.stop == "finish":
                lab.text(f"run {case.name}.toml --store {store}")
            else:
                stop_in_mid_run(lab, store, run, case)
        lab.copy_store(lab.folder / store, str(out / store))
        runs = {
            str(run): record_run(lab, out / store, run, case)
            for run, case in enumerate(cases, 1)
        }
        write_lines(out / store / "runs.json", runs)
    lab.copy_store(out / "stopped", ".archipel")
    for path in list(out.glob("*/archipel.db*")):
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        path.unlink()
    write_lines(out / "columns.json", record_columns(lab))
    write_lines(out / "documents.json", record_documents(lab))
    write_lines(out / "help.json", record_help(lab))
    (out / "specs").mkdir()
    for checked in lab.folder.glob("*.checked.toml"):
        shutil.copy(checked, out / "specs")
    shutil.copytree(HERE.parents[1] / "proto/archipel", out / "proto/archipel")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "binary", type=Path, help="built from this checkout's proto files"
    )
    binary = parser.parse_args().binary.resolve()
    for name in [name for name in os.environ if name.startswith("ARCHIPEL_")]:
        del os.environ[name]
    release = HERE / Lab(binary, HERE).text("--version").split()[1]
    if not (release / "specs").is_dir():
        sys.exit(
            f"{release / 'specs'} is missing: begin with a copy of the last release's"
        )
    if len(list(release.iterdir())) > 1:
        sys.exit(f"{release} is recorded already, and is never written again")

    # A store remembers its specs' folder, so that must say nothing about this machine.
    with tempfile.TemporaryDirectory(prefix="archipel-", dir="/tmp") as scratch:
        folder, out = Path(scratch, "specs"), Path(scratch, "out")
        shutil.copytree(
            release / "specs", folder, ignore=shutil.ignore_patterns("*.checked.toml")
        )
        record(Lab(binary, folder), out)
        shutil.copytree(out, release, dirs_exist_ok=True)
    names = sorted(
        path.relative_to(release).as_posix()
        for path in release.rglob("*")
        if path.is_file()
    )
    sums = "".join(
        f"{hashlib.sha256((release / name).read_bytes()).hexdigest()}  {name}\n"
        for name in names
    )
    (release / "SHA256SUMS").write_text(sums)
    print(
        f"Add to RELEASES in tests/e2e/release/mod.rs: {release.name} {hashlib.sha256(sums.encode()).hexdigest()}"
    )


if __name__ == "__main__":
    main()
