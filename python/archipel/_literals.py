"""Python's plain values as JSON, so that a store gives choices back as they went in.

A spec has no None, tuples or sets. Reading these back runs no code, as unpickling would.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    kind.__name__: kind for kind in (list, tuple, set, frozenset, dict)
}
#: Those that are written as text.
READERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "complex": complex,
    "bytes": bytes.fromhex,
}


def write(value: Any) -> Any:
    """Raises TypeError for what is not plain data."""
    if isinstance(value, np.generic):
        value = value.item()
    kind = type(value)
    if kind in (str, bool, type(None)):
        return value
    if kind in (int, float, complex, bytes):
        return [kind.__name__, value.hex() if kind is bytes else repr(value)]
    if kind not in COLLECTIONS.values():
        raise TypeError(kind)
    items = [write(item) for item in (value.items() if kind is dict else value)]
    return [
        kind.__name__,
        sorted(items, key=repr) if kind in (set, frozenset) else items,
    ]


def read(written: Any) -> Any:
    if not isinstance(written, list):
        return written
    kind, content = written
    if kind in READERS:
        return READERS[kind](content)
    return COLLECTIONS[kind](map(read, content))
