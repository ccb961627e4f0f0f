"""The script's own modules, and what their code names."""

from __future__ import annotations

import dis
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType
from typing import Any, NamedTuple

import cloudpickle

NOT_OWN = tuple(os.path.dirname(file) + os.sep for file in (os.__file__, __file__))


def is_own_path(path: str) -> bool:
    """Outside the standard library, the installed packages and this one."""
    path = os.path.abspath(path) + os.sep
    folders = path.split(os.sep)
    is_installed = "site-packages" in folders or "dist-packages" in folders
    return not is_installed and not path.startswith(NOT_OWN)


def is_own_spec(spec: ModuleSpec | None) -> bool:
    if spec and spec.has_location and spec.origin:
        file = spec.origin
        return file.endswith(".py") and is_own_path(file) and os.path.isfile(file)
    # A package without `__init__.py` is only folders.
    folders = list(spec and spec.submodule_search_locations or ())
    return bool(folders) and all(map(is_own_path, folders))


def spec_of(name: str) -> ModuleSpec | None:
    """It imports nothing."""
    if name in sys.modules:
        spec = inspect.getattr_static(sys.modules[name], "__spec__", None)
        return spec if isinstance(spec, ModuleSpec) else None
    parent, _, last = name.rpartition(".")
    if not parent:
        return importlib.util.find_spec(name) if name else None
    above = spec_of(parent)
    folders = list(above and above.submodule_search_locations or ())
    return PathFinder.find_spec(last, folders)


def is_copied(name: str) -> bool:
    """Whether the user has registered it with cloudpickle, so that no worker imports it."""
    registered = cloudpickle.list_registry_pickle_by_value()
    return any(f"{name}.".startswith(f"{one}.") for one in registered)


class Modules:
    """Sorts modules, each only once."""

    def __init__(self) -> None:
        self.own: dict[str, bool] = {"__main__": True}

    def is_own(self, name: Any) -> bool:
        if not isinstance(name, str):
            return False
        if name not in self.own:
            self.own[name] = not is_copied(name) and is_own_spec(spec_of(name))
        return self.own[name]

    def is_rebuilt(self, name: Any) -> bool:
        """To import one that is still running would start the search again."""
        return self.is_own(name) and (
            name == "__main__" or getattr(spec_of(name), "_initializing", False)
        )

    def name_of(self, value: Any) -> str | None:
        """The module in which a function or a class is found under its own name."""
        module = getattr(value, "__module__", None)
        found = sys.modules.get(module) if isinstance(module, str) else None
        for part in value.__qualname__.split("."):
            found = getattr(found, part, None)
        return module if found is value and not is_copied(str(module)) else None


def module_with(namespace: dict[str, Any]) -> str | None:
    """The name of the module that has these globals."""
    name = str(namespace.get("__name__"))
    is_its = getattr(sys.modules.get(name), "__dict__", None) is namespace
    return name if is_its and not is_copied(name) else None


def nested(code: CodeType) -> Iterator[CodeType]:
    """It, and all the code that it defines."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def names_in(code: CodeType) -> Iterator[str]:
    """Of globals and attributes, and text that `getattr` or `import_module` may get."""
    for one in nested(code):
        yield from one.co_names
        for constant in one.co_consts:
            for text in constant if isinstance(constant, tuple) else [constant]:
                if isinstance(text, str) and text.replace(".", "_").isidentifier():
                    yield text


@lru_cache(maxsize=4096)
def globals_in(code: CodeType) -> list[str]:
    steps = (step for one in nested(code) for step in dis.get_instructions(one))
    loads = ("LOAD_GLOBAL", "LOAD_NAME", "DELETE_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS")
    names = {step.argval for step in steps if step.opname in loads}
    if not {"query", "eval"}.isdisjoint(names_in(code)):
        # pandas looks up the variables that an expression marks with @.
        texts = (text for one in nested(code) for text in one.co_consts)
        names.update(
            re.findall(r"@(\w+)", repr([one for one in texts if isinstance(one, str)]))
        )
    return sorted(names)


def imports_in(code: CodeType, package: str | None) -> Iterator[str]:
    """What its own statements may import, with the packages above."""
    if dis.opmap["IMPORT_NAME"] not in code.co_code[::2]:
        return
    steps = [one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG"]
    for level, items, step in zip(steps, steps[1:], steps[2:]):
        if step.opname == "IMPORT_NAME" and (package or not level.argval):
            above = str(package).split(".") if level.argval else []
            parts = above[: len(above) + 1 - level.argval] + step.argval.split(".")
            parts = list(filter(None, parts))
            yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
            yield from (".".join([*parts, item]) for item in items.argval or ())


def classes_in(code: CodeType) -> Iterator[str]:
    """The names of its `class` statements outside functions."""
    for one in code.co_consts:
        if isinstance(one, CodeType) and (
            not one.co_flags & inspect.CO_OPTIMIZED
            or one.co_name.startswith("<generic")
        ):
            yield one.co_name
            yield from classes_in(one)


class Source(NamedTuple):
    """Of a package without `__init__.py` it is empty."""

    file: str
    text: bytes
    code: CodeType
    package: str


def source_of(name: str) -> Source:
    spec = spec_of(name)
    assert spec
    folders = list(spec.submodule_search_locations or ())
    file, text = os.path.join(*folders[:1], "__init__.py"), b""
    if spec.has_location and spec.origin:
        with open(file := spec.origin, "rb") as opened:
            text = opened.read()
    package = name if folders else name.rpartition(".")[0]
    return Source(os.path.abspath(file), text, compiled(text), package)


@lru_cache(maxsize=1024)
def compiled(text: bytes) -> CodeType:
    try:
        return compile(text, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        # Whoever imports it gets the error.
        return compile("", "", "exec")
