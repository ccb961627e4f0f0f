"""Plain data, which holds no code of the user's and so can be pickled apart from the function."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

#: From so many bytes on, a value is a file of its own. A container also needs so many items.
LARGE_BYTES, LONG_ITEMS = 1 << 16, 256
#: Whose objects are plain data.
PLAIN = {"argparse", "builtins", "collections", "datetime", "numpy", "pathlib", "types"}

#: Gives a value that names a travelling file its persistent id.
Rebase = Callable[[Any], Any]


class PlainPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        is_named = isinstance(value, type | FunctionType | BuiltinFunctionType)
        module = (value if is_named else type(value)).__module__
        if str(module).partition(".")[0] not in PLAIN:
            raise pickle.PicklingError
        return NotImplemented


class SmallFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes >= LARGE_BYTES:
            raise OverflowError
        return super().write(data)


def plain(value: Any, file: io.BytesIO, rebase: Rebase | None = None) -> bytes:
    """Its pickle, which is empty unless it is plain data that fits."""
    pickler = PlainPickler(file, 5)
    if rebase:
        pickler.persistent_id = rebase  # type: ignore[method-assign]
    try:
        pickler.dump(value)
    except Exception:  # noqa: BLE001
        return b""
    return file.getvalue()


def may_be_large(value: Any) -> bool:
    kind = type(value)
    if kind in (bytes, bytearray, str):
        return len(value) >= LARGE_BYTES
    if kind is np.ndarray:
        return bool(value.nbytes >= LARGE_BYTES)
    return kind in (list, tuple, dict, set, frozenset) and len(value) >= LONG_ITEMS
