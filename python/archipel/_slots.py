"""Numbers an executor's processes on one machine, as a worker numbers its own."""

from __future__ import annotations

import errno
import os
import socket
from itertools import count

VARIABLE = "ARCHIPEL_SLOT"


class Slot:
    """A process holds its number as the name of a socket, which is free again however the process ends."""

    def __init__(self) -> None:
        self.held: socket.socket | None = None

    def claim(self, search: str) -> None:
        """Takes the lowest that is free, unless the executor's launcher has given this process one."""
        if self.held:
            self.held.close()
        elif VARIABLE in os.environ:
            return
        self.held = socket.socket(socket.AF_UNIX)
        for number in count():
            try:
                # Linux keeps such a name apart from the file system. Nothing can connect to it.
                self.held.bind(f"\0archipel {search} {number}")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                os.environ[VARIABLE] = str(number)
                return

    def __del__(self) -> None:
        if self.held:
            self.held.close()
