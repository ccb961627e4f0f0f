"""Scores genomes for the Tetris benchmarks. See docs/games/tetris.md."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner


def evaluate(
    binary: str,
    genome: str,
    episodes: int,
    settings: Mapping[str, object],
    threads: int | None = 1,
) -> runner.Json:
    """The result of `archipel eval`, with its `cpu_seconds`. `None` is every core."""
    options = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    options += [f"--genome={genome}", f"--episodes={episodes}"]
    options += [f"--threads={threads}"] if threads else []
    return runner.call(binary, "eval", "tetris", "--json", *options)


def figure(result: runner.Json) -> str:
    return f"{result['mean']:,.0f} ± {result['stderr']:,.0f}"
