"""Keeps a store's locks out of the processes that the script forks.

A lock lasts as long as any copy of its descriptor. So a pool's orphans would keep a study from
going on after its script was killed.
"""

from __future__ import annotations

import os
from contextlib import suppress

#: The `locks` folder of each store that this process has opened.
folders: set[str] = set()


def keep_from_forks(store: str) -> None:
    if not folders:
        os.register_at_fork(after_in_child=drop)
    folders.add(os.path.realpath(os.path.join(store, "locks")))


def drop() -> None:
    with suppress(OSError), open(os.devnull, "rb") as null:
        for number in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                if os.path.dirname(os.readlink(f"/proc/self/fd/{number}")) in folders:
                    # The engine still takes the number for its own, so it must not be reused.
                    os.dup2(null.fileno(), int(number), inheritable=False)
