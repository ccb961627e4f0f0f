"""Pickles a function together with the state of the script that it can reach.

A worker imports the script's own modules, and then sets their globals and their classes'
attributes as the script has them. `_loader.py` has the other half.
"""

from __future__ import annotations

import gc
import io
import marshal
import os
import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import _lru_cache_wrapper, singledispatch
from hashlib import sha256
from types import CellType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from cloudpickle.cloudpickle import _dynamic_class_reduce

from . import _loader, _modules
from ._modules import Modules, Source
from ._plain import LARGE_BYTES, Rebase, SmallFile, may_be_large, plain

#: How many objects are looked through inside one that cannot be pickled.
MOST_EXPLORED = 10_000
#: A copy of the one that a library keeps would miss `seed()`, or a change of the environment.
SHARED = (random.Random, np.random.RandomState, type(os.environ))
SECRET_WORDS = ("key", "token", "secret", "passw", "credential", "auth")
#: What these hold depends on the process.
NO_HOMES = ("builtins", "sys", "__main__", "__mp_main__")
METHODS = (FunctionType, _lru_cache_wrapper, staticmethod, classmethod, property)


def is_special(name: str) -> bool:
    """Such as `__file__`, or an enum's `_member_map_`, which each process has for itself."""
    return name != "__main__" and len(name) > 2 and name[0] == name[-1] == "_"


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Sends functions by value. By itself it only tells whether a value can be sent."""

    def __init__(self, modules: Modules) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, 5)
        self.modules = modules
        #: For the functions of no module, by the id of their globals.
        self.namespaces: dict[int, dict[str, Any]] = {}

    def persistent_id(self, value: Any) -> Any:
        """What can always be sent, if only by name, needs no look."""
        if issubclass(type(value), FunctionType | type):
            module = self.modules.name_of(value)
            return module if not self.modules.is_rebuilt(module) else None
        if issubclass(type(value), io.IOBase) and value not in (sys.stdout, sys.stderr):
            raise pickle.PicklingError("a copy of an open file is not that file")
        is_array = type(value) is np.ndarray and not value.dtype.hasobject
        is_data = is_array or (may_be_large(value) and plain(value, io.BytesIO()))
        return "data" if is_data else None

    def can_send(self, value: Any) -> bool:
        try:
            Pickler(self.modules).dump(value)
        except Exception:  # noqa: BLE001
            return False
        return True

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType:
            return self.by_value(value)
        if kind is CellType:
            # Its functions fill it, since it may hold them.
            return _loader.make_cell, ()
        if kind is _lru_cache_wrapper:
            module = value.__module__
            if self.modules.is_own(module) or not self.modules.name_of(value):
                state = vars(value).copy()
                settings = state.pop("cache_parameters")()
                return _loader.make_cache, (value.__wrapped__, settings), state
        if issubclass(kind, type) and self.modules.is_rebuilt(value.__module__):
            return _dynamic_class_reduce(value)
        if (
            self.modules.is_own(kind.__module__)
            and not issubclass(kind, type)
            and answers_for_pickle(kind)
        ):
            items = iter(dict.items(value)) if issubclass(kind, dict) else None
            return kind.__new__, (kind,), vars(value), None, items, _loader.set_dict
        return super().reducer_override(value)

    def by_value(self, function: FunctionType) -> Any:
        own, code = function.__globals__, function.__code__
        module = _modules.module_with(own)
        home: Any = module
        if not module:
            keys = [
                key for key in ("__name__", "__package__", "__file__") if key in own
            ]
            home = self.namespaces.setdefault(id(own), {key: own[key] for key in keys})
        loaded = {}
        if not module or self.modules.is_rebuilt(module):
            names = _modules.globals_in(code)
            loaded = {name: own[name] for name in names if name in own}
            for name in ("__builtins__", "__file__", "__spec__", "__loader__"):
                loaded.pop(name, None)
        arguments = marshal.dumps(code), home, function.__closure__
        state = *state_of(function), loaded, self.annotations_of(function)
        return _loader.make_function, arguments, state, None, None, _loader.set_function

    def annotations_of(self, function: FunctionType) -> dict[str, Any]:
        return {}


def state_of(function: FunctionType) -> tuple[dict[str, Any], dict[int, Any]]:
    """Its attributes, and what its cells hold."""
    keys = "name", "qualname", "module", "doc", "defaults", "kwdefaults", "dict"
    contents = {}
    for at, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):
            contents[at] = cell.cell_contents
    return {f"__{key}__": getattr(function, f"__{key}__") for key in keys}, contents


def may_be_secret(name: str, value: Any) -> bool:
    """A coordinator stores what is sent. A worker's own import has its own such values."""
    if isinstance(value, int | float | None):
        return False
    is_from_environment = isinstance(value, str) and value in os.environ.values()
    return is_from_environment or any(word in name.lower() for word in SECRET_WORDS)


class StatePickler(Pickler):
    """Notes what the pickled code can reach, and sends that too."""

    def __init__(self, rebase: Rebase | None = None) -> None:
        super().__init__(Modules())
        self.rebase = rebase
        #: The pickles of large values by their hashes, and their persistent ids.
        self.data: dict[str, bytes] = {}
        self.large: dict[int, tuple[Any, Any]] = {}
        self.sources: dict[str, Source] = {}
        self.names: set[str] = set()
        #: The own modules and classes whose attributes are sent, and the other modules.
        self.owners: dict[int, Any] = {}
        self.libraries: set[str] = set()
        #: Attributes that must be sent, as the pickle of a function or class names them.
        self.definitions: dict[tuple[str, str], None] = {}
        self.considered: set[tuple[int, str]] = set()
        self.read_whole: set[str] = set()
        self.places: dict[str, dict[int, str]] = {}
        self.is_in_modules = False

    def dump_all(self, value: Any) -> bytes:
        """The value, then lists of attributes to set, of which the last is empty."""
        self.dump(value)
        self.is_in_modules = True
        while True:
            known = len(self.names), len(self.owners), len(self.definitions)
            if attributes := list(self.new_attributes()):
                self.dump(attributes)
            elif known == (len(self.names), len(self.owners), len(self.definitions)):
                self.dump([])
                return self.file.getvalue()

    def persistent_id(self, value: Any) -> Any:
        if not may_be_large(value):
            return self.rebase(value) if self.rebase else None
        if id(value) not in self.large:
            data, key = plain(value, io.BytesIO(), self.rebase), None
            if len(data) >= LARGE_BYTES:
                name = sha256(data).hexdigest()
                # The number keeps two equal lists apart.
                self.data[name], key = data, ("data", name, len(self.large))
            self.large[id(value)] = key, value
        return self.large[id(value)][0]

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, ModuleType):
            name = value.__name__
            if sys.modules.get(name) is value and self.modules.is_own(name):
                self.reach_module(name)
                return _loader.module, (name,)
            self.libraries.add(name)
        elif kind is FunctionType or kind is _lru_cache_wrapper:
            return self.reduce_function(value)
        elif issubclass(kind, type):
            return self.reduce_class(value)
        elif place := self.place_of(value):
            is_stateless = not getattr(value, "__dict__", kind is not object)
            # The script may have changed a library's object that it names itself.
            if self.is_in_modules or is_stateless or issubclass(kind, SHARED):
                return _loader.sentinel if kind is object else _loader.find, place
        return super().reducer_override(value)

    def reduce_function(self, function: Any) -> Any:
        is_cache = type(function) is not FunctionType
        module, own = self.modules.name_of(function), function.__module__
        home = None if is_cache else _modules.module_with(function.__globals__)
        if module and not self.modules.is_own(own) and not self.modules.is_own(home):
            return NotImplemented
        if module and self.modules.is_own(module):
            self.reach_module(module, is_named=False)
            state = vars(function) if is_cache else state_of(function)
            if not self.modules.is_rebuilt(module) and not self.can_send(state):
                self.explore(function)
                return _loader.find, (module, function.__qualname__)
            self.definitions[module, function.__qualname__.partition(".")[0]] = None
        if {"registry", "dispatch", "__wrapped__"} <= vars(function).keys():
            kinds = dict(function.registry)
            return (
                singledispatch,
                (function.__wrapped__,),
                kinds,
                None,
                None,
                _loader.register_all,
            )
        if not is_cache:
            self.reach_function(function)
        return super().reducer_override(function)

    def annotations_of(self, function: FunctionType) -> dict[str, Any]:
        # From Python 3.14 on they are worked out only now, and may name what is not imported.
        with suppress(Exception):
            if function.__annotations__ and self.can_send(function.__annotations__):
                return function.__annotations__
        return {}

    def reduce_class(self, kind: type) -> Any:
        module = self.modules.name_of(kind)
        if not module or not self.modules.is_own(module):
            return super().reducer_override(kind)
        self.reach_module(module, is_named=False)
        if self.modules.is_rebuilt(module) or (
            kind.__name__ not in _modules.classes_in(self.sources[module].code)
            and self.can_send(_dynamic_class_reduce(kind)[1:3])
        ):
            self.definitions[module, kind.__qualname__.partition(".")[0]] = None
            return _dynamic_class_reduce(kind)
        self.reach_class(kind)
        return _loader.find, (module, kind.__qualname__)

    def place_of(self, value: Any) -> tuple[str, str] | None:
        """The module and the name of a library's own object, or of any module's `object()`."""
        home = str(type(value).__module__)
        if type(value) is object:
            homes = [name for name in sys.modules.copy() if name not in NO_HOMES]
        elif home in NO_HOMES or self.modules.is_own(home) or _modules.is_copied(home):
            return None
        else:
            homes = [home, home.partition(".")[0]]
        for name in homes:
            if name not in self.places:
                items = dict(getattr(sys.modules.get(name), "__dict__", {})).items()
                self.places[name] = {id(one): key for key, one in items}
            key = self.places[name].get(id(value))
            if (
                key
                and not self.modules.is_rebuilt(name)
                and not _modules.is_copied(name)
            ):
                self.reach_module(name)
                return name, key
        return None

    def reach_function(self, function: FunctionType) -> None:
        own, code = function.__globals__, function.__code__
        module = _modules.module_with(own)
        if module and not self.modules.is_own(module):
            return
        if module:
            is_named = not {"globals", "eval"}.isdisjoint(_modules.names_in(code))
            self.reach_module(module, is_named)
        self.reach_code(code, own.get("__package__"))

    def reach_code(self, code: Any, package: str | None) -> None:
        names = list(_modules.names_in(code))
        self.names.update(names)
        if "import_module" in names or "__import__" in names:
            for name in filter(sys.modules.__contains__, names):
                self.reach_module(name)
        for one in _modules.nested(code):
            for name in _modules.imports_in(one, package):
                self.reach_module(name)

    def reach_module(self, name: str, is_named: bool = True) -> None:
        """Of one that is rebuilt, only what functions load is sent, unless it `is_named` as a whole."""
        if not self.modules.is_own(name):
            return
        module = sys.modules.get(name)
        if self.modules.is_rebuilt(name):
            if is_named:
                self.owners[id(module)] = module
        elif name not in self.read_whole:
            self.read_whole.add(name)
            self.add_source(name)
            self.reach_module(name.rpartition(".")[0], is_named=False)
            _, _, code, package = self.sources[name]
            if module is None:
                # Nothing tells which parts of it will be called.
                return self.reach_code(code, package)
            self.owners[id(module)] = module
            for other in _modules.imports_in(code, package):
                if other in sys.modules:
                    self.reach_module(other, is_named=False)

    def add_source(self, name: str) -> None:
        """With that of every own module that it might import."""
        pending = [name]
        while pending:
            name = pending.pop()
            is_new = name not in self.sources and self.modules.is_own(name)
            if is_new and not self.modules.is_rebuilt(name):
                source = self.sources[name] = _modules.source_of(name)
                pending.append(name.rpartition(".")[0])
                for code in _modules.nested(source.code):
                    pending += _modules.imports_in(code, source.package)

    def reach_class(self, kind: Any) -> None:
        for one in (*kind.__mro__, *type(kind).__mro__):
            module = self.modules.name_of(one)
            if self.modules.is_own(module) and not self.modules.is_rebuilt(module):
                self.owners[id(one)] = one

    def explore(self, value: Any) -> None:
        """The worker has its own copy of this value, whose code reads the script's state too."""
        pending, seen = [value], {id(value)}
        for one in pending:
            kind = type(one)
            if issubclass(kind, type):
                self.reach_class(one)
            elif issubclass(kind, ModuleType):
                self.reach_module(one.__name__, is_named=False)
            elif len(pending) < MOST_EXPLORED:
                if kind is FunctionType:
                    self.reach_function(one)
                    parts = [part for each in state_of(one) for part in each.values()]
                else:
                    parts = [kind, *gc.get_referents(one)[:MOST_EXPLORED]]
                pending += (part for part in parts if id(part) not in seen)
                seen.update(map(id, parts))

    def new_attributes(self) -> Iterator[tuple[Any, str, Any]]:
        """Each with its class, or the name of its module."""
        for module, name in list(self.definitions):
            if self.is_new(sys.modules[module], name):
                yield module, name, getattr(sys.modules[module], name)
        # `import scipy.linalg` leaves only `scipy` among the globals.
        for library in sorted(self.libraries):
            module_vars = getattr(sys.modules.get(library), "__dict__", {})
            for name in sorted(self.names.intersection(module_vars)):
                below = sys.modules.get(f"{library}.{name}")
                if below and self.is_new(sys.modules[library], name):
                    yield None, name, below
        for owner in list(self.owners.values()):
            is_class = isinstance(owner, type)
            for name, value in list(vars(owner).items()):
                if (id(owner), name) in self.considered:
                    continue
                if is_class and hasattr(type(value), "__get__"):
                    is_sent = self.is_own_method(name, value)
                elif not is_special(name) and self.is_wanted(owner, name, value):
                    is_sent = True
                else:
                    continue
                self.is_new(owner, name)
                if is_sent and self.can_send(value):
                    yield owner if is_class else owner.__name__, name, value
                else:
                    self.explore(value)

    def is_wanted(self, owner: Any, name: str, value: Any) -> bool:
        """Small plain data goes along in any case, since code may work out its name."""
        if name in self.names:
            return True
        if may_be_secret(name, value):
            return False
        return self.is_new(owner, f"plain {name}") and bool(plain(value, SmallFile()))

    def is_own_method(self, name: str, value: Any) -> bool:
        """Special ones are often made by a library, for this very class."""
        module = getattr(getattr(value, "__func__", value), "__module__", None)
        is_own = not is_special(name) or self.modules.is_own(module)
        return is_own and type(value) in METHODS

    def is_new(self, owner: Any, name: str) -> bool:
        is_new = (id(owner), name) not in self.considered
        self.considered.add((id(owner), name))
        return is_new


def answers_for_pickle(kind: Any) -> bool:
    """pickle asks an object for optional methods, and the `__getattr__` of a usual settings class
    then raises a KeyError or recurses. Such an object is only its attributes and items."""
    own = [one for one in kind.__mro__ if one not in (object, dict)]
    names = {name for one in own for name in vars(one)}
    custom = {
        "__reduce__",
        "__reduce_ex__",
        "__getstate__",
        "__setstate__",
        "__slots__",
        "__new__",
    }
    return "__getattr__" in names and names.isdisjoint(custom)
