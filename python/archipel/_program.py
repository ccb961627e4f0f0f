"""A function as a program, which worker processes here or on a cluster can start."""

from __future__ import annotations

import json
import os
import shlex
import sys
from typing import Any

from ._function import Function
from ._space import Json, Space

SCRIPT, PICKLE = "evaluate.sh", "function.pickle"
START = """
import importlib.util, os, runpy, sys
if not importlib.util.find_spec("archipel"):
    sys.exit(
        f"{sys.executable} on {os.uname().nodename} has no package archipel: "
        "install it there, or name another Python in ARCHIPEL_PYTHON"
    )
runpy.run_module("archipel._evaluator", run_name="__main__", alter_sys=True)
"""


def python_version() -> str:
    """A pickled function holds bytecode, which only the same one can run."""
    name, (major, minor) = sys.implementation.name, sys.version_info[:2]
    return f"{major}.{minor}" + ("" if name == "cpython" else f" ({name})")


def pickled(value: Any) -> bytes:
    import pickle

    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError) as error:
        raise TypeError(
            f"the function cannot be sent to another process: {error}. Make that object "
            "inside the function, or use workers=0"
        ) from error


def settings(version: str, travels: bool, uses_seed: bool) -> Json:
    """The keys of a spec's problem. Here the files are no part of it, so that a study is the same
    run with any number of workers."""
    return {
        "command": ["/bin/sh", SCRIPT, version],
        "files": [SCRIPT, PICKLE] if travels else [],
        "uses_seed": uses_seed,
    }


def write(folder: str, function: Function, space: Space, travels: bool) -> None:
    from . import __version__

    header: Json = {"python": python_version(), "archipel": __version__}
    python = '"${ARCHIPEL_PYTHON:-python3}"'
    if not travels:
        python = shlex.quote(sys.executable)
        header |= {"folder": os.getcwd(), "path": list(map(str, sys.path))}
    with open(os.path.join(folder, SCRIPT), "w", encoding="utf-8") as script:
        script.write(f"exec {python} -c {shlex.quote(START)}\n")
    with open(os.path.join(folder, PICKLE), "wb") as file:
        file.write(json.dumps(header).encode() + b"\n" + pickled((function, space)))
