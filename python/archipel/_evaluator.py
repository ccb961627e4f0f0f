"""A worker process: it loads a pickled function, and speaks the evaluator protocol for it."""

from __future__ import annotations

import faulthandler
import json
import os
import pickle
import sys
from typing import TextIO

from . import __version__
from ._failures import failure
from ._function import Function
from ._outcome import Reply
from ._program import PICKLE, python_version
from ._space import Space


def load() -> tuple[Function, Space]:
    worker = f"the worker on {os.uname().nodename} ({sys.executable})"
    with open(PICKLE, "rb") as file:
        header = json.loads(file.readline())
        for name, own in (("Python", python_version()), ("archipel", __version__)):
            if header[name.lower()] != own:
                raise RuntimeError(
                    f"the function needs {name} {header[name.lower()]}, and {worker} "
                    f"has {own}"
                )
        if "folder" in header:
            os.chdir(header["folder"])
            sys.path[:] = header["path"]
        try:
            function, space = pickle.load(file)
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"{worker} has no module {error.name!r}: install it there, or send it "
                "along with cloudpickle.register_pickle_by_value"
            ) from None
    return function, space


def take_pipes() -> tuple[TextIO, TextIO]:
    """Afterwards nothing that the function reads or prints can disturb them."""
    requests = open(os.dup(0), encoding="utf-8")  # noqa: SIM115
    replies = open(os.dup(1), "w", encoding="utf-8")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def send(replies: TextIO, request: int, reply: Reply) -> None:
    if isinstance(reply, tuple):
        print(reply[1], end="", file=sys.stderr, flush=True)
    body = reply[0] if isinstance(reply, tuple) else json.dumps({"score": reply})
    print(f'{{"id": {request}, {body[1:]}', file=replies, flush=True)


def main() -> None:
    requests, replies = take_pipes()
    faulthandler.enable()
    try:
        function, space = load()
    except Exception as error:  # noqa: BLE001
        for request in map(json.loads, requests):
            send(replies, request["id"], failure(error))
        return
    for request in map(json.loads, requests):
        keys = (key for key in ("parameters", "opponent") if key in request)
        sides = [[space.decode(request[key])] for key in keys]
        (reply,), _ = function.timed(sides, [request["seed"]])
        send(replies, request["id"], reply)


if __name__ == "__main__":
    main()
