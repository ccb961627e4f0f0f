"""Runs the binary on a problem whose episodes a function of this process plays."""

import contextlib
import json
import os
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

Reply = Callable[[runner.Json], runner.Json]


def answer(relay: socket.socket, reply: Reply) -> None:
    _, (requests, replies), _, _ = socket.recv_fds(relay, 1, 2)
    with (
        contextlib.suppress(BrokenPipeError),
        relay,
        open(requests) as lines,
        open(replies, "wb", buffering=0) as out,
    ):
        for line in lines:
            request = json.loads(line)
            answered = {"id": request["id"], **reply(request)}
            out.write(json.dumps(answered).encode() + b"\n")


def accept(server: socket.socket, reply: Reply) -> None:
    with contextlib.suppress(OSError):
        while True:
            arguments = (server.accept()[0], reply)
            threading.Thread(target=answer, args=arguments, daemon=True).start()


def search(binary: str, spec: runner.Json, reply: Reply) -> runner.Json:
    """`spec` has a `problem` table without a command."""
    with runner.Lab(binary) as lab, socket.socket(socket.AF_UNIX) as server:
        address = str(lab.folder / "socket")
        server.bind(address)
        server.listen()
        threading.Thread(target=accept, args=(server, reply), daemon=True).start()
        relay = str(Path(__file__).with_name("relay.py").resolve())
        command = [os.path.realpath(sys.executable), "-IS", relay, address]
        problem = {"kind": "command", "command": command, "files": []}
        unrecorded = {"evaluation": {"record": "none"}}
        result = lab.run(unrecorded | spec | {"problem": problem | spec["problem"]})
        server.shutdown(socket.SHUT_RDWR)
        return result
