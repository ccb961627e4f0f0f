"""Calling the user's function, in whichever process."""

from __future__ import annotations

import inspect
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from ._failures import Collector, FirstFailure, described, reply_of, without_frames
from ._outcome import Declared, Reply
from ._space import Json


class Function:
    def __init__(
        self,
        function: Callable[..., Any],
        versus: bool,
        noisy: bool,
        declared: Declared,
    ) -> None:
        if not callable(function):
            raise TypeError(f"the function must be callable, not {function!r:.200}")
        self.function, self.declared = function, declared
        self.seed_by = how_to_pass_seed(
            function, ["p", "opponent"][: 1 + versus], noisy or versus
        )
        #: The first and the last that it has raised in this process.
        self.exceptions: list[BaseException] = []
        #: None in another process, whose failures the engine tells of.
        self.first_failure: FirstFailure | None = FirstFailure()

    def __getstate__(self) -> Json:
        return self.__dict__ | {"exceptions": [], "first_failure": None}

    def call(self, sides: Sequence[Json], seed: Any) -> Any:
        if self.seed_by == "name":
            return self.function(*sides, seed=seed)
        if self.seed_by == "position":
            return self.function(*sides, seed)
        return self.function(*sides)

    def play(
        self, sides: list[list[Json]], seeds: list[int], replies: list[Reply]
    ) -> None:
        """Appends to `replies`, so that an interruption loses none."""
        function, is_simple = self.function, len(sides) == 1 and not self.seed_by
        is_plain, collector = self.declared.is_plain(), Collector()
        for at, parameters in enumerate(sides[0]):
            try:
                if is_simple:
                    value = function(parameters)
                else:
                    value = self.call([side[at] for side in sides], seeds[at])
                is_ready = is_plain and isinstance(value, float)
                replies.append(value if is_ready else self.declared.reply(value))
            except Exception as error:  # noqa: BLE001
                replies.append(self.fail(error))
            else:
                continue
            value = None
            collector.collect()

    def timed(
        self, sides: list[list[Json]], seeds: list[int]
    ) -> tuple[list[Reply], float]:
        began = time.perf_counter()
        replies: list[Reply] = []
        self.play(sides, seeds, replies)
        return replies, time.perf_counter() - began

    def fail(self, error: BaseException) -> Reply:
        """Keeps nothing of the failed call's objects, which may fill a device."""
        exception = described(error)
        if self.first_failure:
            self.first_failure.show(exception["traceback"])
            self.exceptions[1:] = [without_frames(error)]
        return reply_of(exception)


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        # An annotation may name what only a type checker imports.
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def how_to_pass_seed(
    function: Callable[..., Any], sides: list[str], noisy: bool
) -> str:
    """By "name", by "position", or "" for not at all."""
    try:
        signature = signature_of(function)
    except ValueError:
        # Some compiled functions have none.
        return ""
    names = list(signature.parameters)
    ways: list[tuple[str, list[str], Json]] = []
    if "seed" in names and "seed" not in getattr(function, "keywords", ()):
        ways.append(("name", sides, {"seed": 0}))
    if "seed" not in names[: len(sides)]:
        ways.append(("", sides, {}))
    # Without noise, an argument of another name is more likely meant for data.
    if noisy or "seed" in names:
        ways.append(("position", [*sides, "seed"], {}))
    for way, arguments, keywords in ways:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError:
            continue
        return way
    wanted = ", ".join(sides)
    raise TypeError(
        f"the function must take ({wanted}) or ({wanted}, seed), where p is a dict of "
        f"the parameters, but it takes {signature}"
    )
