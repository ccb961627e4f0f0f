"""A folder to work in, and the processes that a test starts there."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("TEST_BINARY", str(REPOSITORY / "target/debug/archipel"))
# Only a test that is failing anyway ever waits this long.
PATIENCE_SECONDS = 60
ENDLESS = "--set=stop.generations=1000000000"
SMALL_TETRIS = """
[problem]
kind = "tetris"
height = 6
max_pieces = 30

[[islands]]
algorithm = "ga"
count = 2
population = 8

[[islands]]
algorithm = "cem"
population = 8

[evaluation]
episodes = 2
validation_episodes = 40

[stop]
generations = 12
"""


class Lab:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("ARCHIPEL_")
        }
        self.processes: list[subprocess.Popen[str]] = []

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return name

    def address_of(self, name: str) -> str:
        return (self.folder / name).as_uri()

    def spawn(self, *words: str, stderr: int | None = None) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [PROGRAM, *words],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )
        self.processes.append(process)
        return process

    def json(self, *words: str) -> Any:
        """The result of a command that must succeed."""
        process = self.spawn(*words, "--json")
        output, _ = process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == 0, words
        return json.loads(output)

    def serve(self, *options: str) -> str:
        """Directs later commands at a new coordinator, and returns its dashboard."""
        ports = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0"]
        output = self.spawn("serve", "--json", *ports, *options).stdout
        assert output is not None
        addresses = json.loads(output.readline())
        self.environment["ARCHIPEL_COORDINATOR"] = addresses["grpc"]
        return f"http://{addresses['http']}"

    def close(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()
