"""Hashes by which a study tells, without a call, that its function may have been edited."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ._modules import Modules

#: A longer container is taken for data, and not searched for code.
MOST_ITEMS = 1000


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


class Fingerprint:
    """Of a function, and of all that it reaches in the user's own modules."""

    def __init__(self, function: Any) -> None:
        self._is_own = Modules().is_own
        self._code, self._values = sha256(), sha256()
        #: Every global and attribute that this code names.
        self.names: set[str] = set()
        # The objects are kept, so that no other takes the place of one.
        seen: dict[int, Any] = {}
        pending = [function]
        while pending:
            value = pending.pop()
            if isinstance(value, str | int | float | None):
                self.write(repr(value).encode())
            elif id(value) not in seen:
                seen[id(value)] = value
                pending += self._take(value)

    @property
    def code(self) -> str:
        """Comments and line numbers are no part of it."""
        return self._code.hexdigest()[:16]

    @property
    def values(self) -> str:
        """It may also differ between equal functions, as by a counter or a cache."""
        return self._values.hexdigest()[:16]

    def write(self, data: Any) -> None:
        self._values.update(data)

    def _take(self, value: Any) -> list[Any]:
        """Returns what it refers to."""
        if isinstance(value, FunctionType) and self._is_own(
            value.__globals__.get("__name__")
        ):
            return self._take_function(value)
        if isinstance(value, type) and self._is_own(value.__module__):
            members = [
                own for key, own in vars(value).items() if key != "__firstlineno__"
            ]
            return [*value.__bases__, *members]
        if isinstance(value, FunctionType | type | ModuleType):
            self._code.update(value.__name__.encode())
            return [getattr(value, "__dict__", {}).get("__wrapped__")]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, list | tuple | dict) and len(value) <= MOST_ITEMS:
            return [*value, *value.values()] if isinstance(value, dict) else [*value]
        attributes = getattr(value, "__dict__", {})
        if isinstance(value, staticmethod | classmethod) or "__wrapped__" in attributes:
            return [value.__wrapped__]
        if attributes and self._is_own(type(value).__module__):
            return [type(value), attributes]
        with suppress(Exception):
            pickle.dump(value, self, protocol=5)
        return [type(value)]

    def _take_function(self, function: FunctionType) -> list[Any]:
        names: dict[str, None] = {}
        for code in nested(function.__code__):
            constants = [
                sorted(map(repr, one)) if isinstance(one, frozenset) else one
                for one in code.co_consts
                if not isinstance(one, CodeType)
            ]
            self._code.update(repr((code.co_code, code.co_names, constants)).encode())
            names |= dict.fromkeys(code.co_names)
        self.names.update(names)
        reached = [function.__globals__.get(name) for name in names]
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                reached.append(cell.cell_contents)
        # An import inside the function names its module too.
        modules = [one for one in reached if isinstance(one, ModuleType)]
        modules += [sys.modules[name] for name in names if name in sys.modules]
        for module in modules:
            if self._is_own(module.__name__):
                members = [vars(module).get(name) for name in names]
                reached += members
                inner = (one for one in members if isinstance(one, ModuleType))
                modules += [one for one in inner if one not in modules]
        return [*reached, function.__defaults__, function.__kwdefaults__]
