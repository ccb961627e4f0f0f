"""Container images made from this machine's files, so that the tests pull none."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support import BINARY, HERE, ROOT, run


def libraries(program: Path) -> list[str]:
    return re.findall(r"(/\S+) \(0x", run("ldd", program))


@contextmanager
def named(role: str) -> Iterator[str]:
    """A name for an image, which is removed afterwards."""
    name = f"localhost/archipel-test-{role}:t{os.getpid()}"
    try:
        yield name
    finally:
        if run("docker", "images", "--quiet", name):
            run("docker", "rmi", name)


def build(name: str, file: Path, context: Path, **arguments: str) -> None:
    values = [f"--build-arg={key}={value}" for key, value in arguments.items()]
    options = ["--network=none", "--force-rm", "--tag", name, "--file", str(file)]
    log = run("docker", "build", *options, *values, context, timeout=3600)
    # The classic builder leaves each earlier stage behind as an image without a name.
    for stage in run("docker", "images", "--quiet", "--filter=dangling=true").split():
        if stage in log:
            run("docker", "rmi", stage)


@contextmanager
def base() -> Iterator[str]:
    """A shell, and the shared libraries of the binary under test."""
    with named("base") as name, tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "tree")
        (tree / "bin").mkdir(parents=True)
        shutil.copy(shutil.which("busybox") or "busybox", tree / "bin")
        for applet in ["sh", "cat", "chmod", "sleep"]:
            (tree / "bin" / applet).symlink_to("busybox")
        run("cp", "--dereference", "--parents", *libraries(BINARY), tree)
        run("tar", "-C", tree, "-cf", f"{tree}.tar", ".")
        run("docker", "import", f"{tree}.tar", name)
        yield name


@contextmanager
def archipel(runtime: str) -> Iterator[str]:
    """TEST_IMAGE, or else the Dockerfile's last stage around the binary under test."""
    if given := os.environ.get("TEST_IMAGE"):
        yield given
        return
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    last_stage = dockerfile[dockerfile.rindex("\nFROM ") :]
    first_stage = "ARG RUNTIME_IMAGE\nFROM scratch AS build\nCOPY out /out"
    with named("binary") as name, tempfile.TemporaryDirectory() as folder:
        context = Path(folder)
        (context / "out/empty").mkdir(parents=True)
        run("strip", "-o", context / "out/archipel", BINARY)
        (context / "Dockerfile").write_text(first_stage + last_stage)
        build(name, context / "Dockerfile", context, RUNTIME_IMAGE=runtime)
        yield name


@contextmanager
def evaluator(runtime: str, image: str) -> Iterator[str]:
    """An image with a user's evaluator, made as the docs say."""
    with named("evaluator") as name:
        file, context = ROOT / "deploy/evaluator.Dockerfile", HERE / "evaluator"
        build(name, file, context, RUNTIME_IMAGE=runtime, ARCHIPEL_IMAGE=image)
        yield name
