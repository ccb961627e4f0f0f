"""Calls the `archipel` binary for the Tetris benchmarks. See docs/games/tetris.md."""

import argparse
import json
import resource
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Failed(SystemExit):
    """A command failed. Unless it is caught, the benchmark ends with its message."""


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument(
        "--archipel", default="target/release/archipel", help="the binary"
    )
    return options


def timed(command: Sequence[str], folder: Path | None = None) -> tuple[str, float]:
    """A command's output and the CPU seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=False
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise Failed(f"{' '.join(command)} failed:\n{done.stderr}")
    return (
        done.stdout,
        after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
    )


def evaluate(
    binary: str,
    genome: str,
    episodes: int,
    settings: Mapping[str, object],
    threads: int | None = 1,
) -> Json:
    """The result of `archipel eval`, with its `cpu_seconds`. `None` is every core."""
    command = [
        binary,
        "eval",
        "tetris",
        "--genome",
        genome,
        "--episodes",
        str(episodes),
    ]
    for key, value in settings.items():
        command += ["--set", f"{key}={json.dumps(value)}"]
    if threads is not None:
        command += ["--threads", str(threads)]
    output, seconds = timed([*command, "--json"])
    return {**json.loads(output), "cpu_seconds": seconds}


def search(binary: str, spec: str, seed: int) -> Json:
    """The result of `archipel run` on a spec's text, with its `cpu_seconds`."""
    with tempfile.TemporaryDirectory() as store:
        path = Path(store, "spec.toml")
        path.write_text(spec)
        command = [
            binary,
            "run",
            str(path),
            "--seed",
            str(seed),
            "--store",
            store,
            "--json",
        ]
        output, seconds = timed([*command, "--threads", "1"])
    return {**json.loads(output), "cpu_seconds": seconds}


def figure(result: Json) -> str:
    return f"{result['mean']:,.0f} ± {result['stderr']:,.0f}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    row(*names)
    print("|---" * len(names) + "|")
