"""Hashes by which a study tells, without a call, that its function may have been edited."""

from __future__ import annotations

import dis
import os
import pickle
import sys
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from types import FunctionType, MethodType, ModuleType
from typing import Any

from . import _modules

#: A longer container is taken for data, and not searched for code.
MOST_ITEMS = 1000
#: A larger number may be a time, which differs in each process.
LARGEST_SETTING = 1e9


class Fingerprint:
    """Of some objects, and of all that they reach in the user's own modules.

    `code` is of their functions, with the numbers that those use and never assign. Comments are no
    part of it. `values` is of everything, and may differ between equal functions, as by a counter.
    """

    def __init__(self, *roots: Any) -> None:
        self._is_own = _modules.Modules().is_own
        self._code, self._values = sha256(), sha256()
        #: Every global and attribute that this code names.
        self.names: set[str] = set()
        self._numbers: list[tuple[str, Any]] = []
        self._assigned: set[str] = set()
        self._modules: list[ModuleType] = []
        self._unimported: set[str] = set()
        # The objects are kept, so that no other takes the place of one.
        self._seen: dict[int, Any] = {}

        self._walk(roots)
        numbers = [one for name, one in self._numbers if name not in self._assigned]
        self._code.update(repr(numbers).encode())
        self.code = self._code.hexdigest()[:16]
        # Code may work out the name of what it uses in a module.
        for module in self._modules:
            self._walk([own for key, own in vars(module).items() if key[:2] != "__"])
        if "argv" in self.names or "parse_args" in self.names:
            self._walk(sys.argv[1:])
        self.write(self._code.digest())
        self.values = self._values.hexdigest()[:16]

    def write(self, data: Any) -> None:
        self._values.update(data)

    def _walk(self, roots: Any) -> None:
        pending = list(roots)
        while pending:
            value = pending.pop()
            if isinstance(value, str | os.PathLike):
                self._take_text(str(value))
            elif isinstance(value, int | float | None):
                self.write(repr(value).encode())
            elif id(value) not in self._seen:
                self._seen[id(value)] = value
                pending += self._take(value)

    def _take_text(self, text: str) -> None:
        """It may name a variable of the environment, or a file that the function reads."""
        self.write(repr(text).encode())
        with suppress(OSError, ValueError):
            self.write(repr(os.environ.get(text)).encode())
            if os.path.isfile(text):
                self.write(repr(os.stat(text).st_mtime_ns).encode())

    def _take(self, value: Any) -> list[Any]:
        """Returns what it refers to."""
        kind = type(value)
        if kind is FunctionType and self._is_own(value.__globals__.get("__name__")):
            return self._take_function(value)
        if issubclass(kind, type) and self._is_own(value.__module__):
            members = vars(value).items()
            return [
                *value.__bases__,
                *(own for key, own in members if key != "__firstlineno__"),
            ]
        if issubclass(kind, ModuleType):
            if self._is_own(value.__name__):
                self._modules.append(value)
            return []
        if issubclass(kind, FunctionType | type):
            self._code.update(value.__name__.encode())
            return [vars(value).get("__wrapped__")]
        if kind is MethodType:
            return [value.__func__, value.__self__]
        if issubclass(kind, partial):
            return [value.func, value.args, value.keywords]
        if issubclass(kind, property | cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        if issubclass(kind, list | tuple | dict) and len(value) <= MOST_ITEMS:
            return [*value, *value.values()] if isinstance(value, dict) else [*value]
        attributes = getattr(value, "__dict__", {})
        if kind in (staticmethod, classmethod) or "__wrapped__" in attributes:
            return [value.__wrapped__]
        if attributes and self._is_own(kind.__module__):
            return [kind, attributes]
        try:
            pickle.dump(value, self, protocol=5)
        except Exception:  # noqa: BLE001
            return [kind, attributes]
        return [kind]

    def _take_function(self, function: FunctionType) -> list[Any]:
        own, names = (
            function.__globals__,
            dict.fromkeys(_modules.names_in(function.__code__)),
        )
        self.names.update(names)
        texts, modules = [], []
        for code in _modules.nested(function.__code__):
            constants = [
                one for one in code.co_consts if not isinstance(one, type(code))
            ]
            texts += [one for one in constants if isinstance(one, str)]
            ordered = [
                sorted(map(repr, one)) if isinstance(one, frozenset) else one
                for one in constants
            ]
            self._code.update(repr((code.co_code, code.co_names, ordered)).encode())
            self._assigned.update(
                step.argval
                for step in dis.get_instructions(code)
                if step.opname in ("STORE_GLOBAL", "STORE_ATTR", "STORE_DEREF")
            )
            for name in _modules.imports_in(code, own.get("__package__")):
                modules += self._imported(name)

        named = [
            (name, own[name])
            for name in _modules.globals_in(function.__code__)
            if name in own
        ]
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or ()
        ):
            with suppress(ValueError):
                named.append((name, cell.cell_contents))
        modules += [one for _, one in named if isinstance(one, ModuleType)]
        for module in modules:
            if self._is_own(module.__name__):
                members = [
                    (name, vars(module)[name]) for name in names if name in vars(module)
                ]
                named += members
                inner = (one for _, one in members if isinstance(one, ModuleType))
                modules += [one for one in inner if one not in modules]
        self._numbers += [
            (name, one)
            for name, one in named
            if isinstance(one, int | float) and abs(one) < LARGEST_SETTING
        ]
        defaults = function.__defaults__, function.__kwdefaults__
        return [*(one for _, one in named), *modules, *texts, *defaults]

    def _imported(self, name: str) -> list[ModuleType]:
        """One that only a call will import is known by its source."""
        if name in sys.modules:
            return [sys.modules[name]]
        if name not in self._unimported and self._is_own(name):
            self._unimported.add(name)
            source = _modules.source_of(name)
            self._code.update(source.text)
            for code in _modules.nested(source.code):
                for other in _modules.imports_in(code, source.package):
                    self._walk(self._imported(other))
        return []
