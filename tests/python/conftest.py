"""These tests use the installed package, and the `archipel` command that came with it."""

import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

ARCHIPEL = str(Path(sys.executable).with_name("archipel"))


def wait_until(holds: Any) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Lab(ExitStack):
    """The test's folder, and processes that end with the test."""

    token = "clients-token-0123456789"
    worker_token = "workers-token-0123456789"

    def cli(self, *words: str) -> Any:
        done = subprocess.run(
            [ARCHIPEL, *words, "--json"], stdout=subprocess.PIPE, check=True
        )
        return json.loads(done.stdout)

    def start(self, *command: str, env: Any = None, **options: Any) -> Any:
        process = subprocess.Popen(
            command, env=os.environ | (env or {}), text=True, **options
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def script(self, code: str, **options: Any) -> Any:
        Path("script.py").write_text("import archipel as ap\n" + textwrap.dedent(code))
        return self.start(sys.executable, "script.py", **options)

    def serve(self, store: str = "served") -> dict[str, str]:
        """Returns the keywords that reach it."""
        Path("worker-token").write_text(self.worker_token)
        words = "serve --json --listen=127.0.0.1:0 --http=127.0.0.1:0 --worker-token-file=worker-token"
        process = self.start(
            ARCHIPEL,
            *words.split(),
            f"--store={store}",
            env={"ARCHIPEL_TOKEN": self.token},
            stdout=subprocess.PIPE,
        )
        self.addresses = json.loads(process.stdout.readline())
        return {"coordinator": self.addresses["grpc"], "token": self.token}

    def add_worker(self, *flags: str, **env: str) -> None:
        """It has none of the test's files."""
        self.start(
            ARCHIPEL,
            *("worker", "--threads=1", f"--coordinator={self.addresses['grpc']}"),
            *(flags or ["--run-submitted", f"--cache={Path('cache').resolve()}"]),
            env={"ARCHIPEL_TOKEN": self.worker_token} | env,
            cwd="/",
        )

    def cluster(self) -> dict[str, str]:
        reach = self.serve()
        self.add_worker()
        self.add_worker()
        words = "workers", f"--coordinator={reach['coordinator']}", "--token-file=token"
        Path("token").write_text(self.token)
        wait_until(lambda: len(self.cli(*words)) == 2)
        return reach


@pytest.fixture(autouse=True)
def lab(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Any:
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("ARCHIPEL_")]:
        monkeypatch.delenv(name)
    with Lab() as lab:
        yield lab
