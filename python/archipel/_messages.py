"""The engine speaks of specs and flags. This says the same in Python's terms."""

from __future__ import annotations

import ast
import re
import sys
from contextlib import suppress

from ._space import Json

#: What follows it is the function's own text.
REPORTS = "the program reports: "
#: Patterns, and what stands in their place.
TERMS = [
    (r"; a reply must be one line.*", ""),
    (r"\bthe program\b", "the worker process"),
    (r"\ba table such as", "a dict such as"),
    (r"\ba table\b", "a dict"),
    (r"`\{ kernel = .*", '{"kernel": "poly"}'),
    (r"such as \{ cost = .*", 'such as {"cost": "minimize", "yield": "maximize"}'),
    (r"such as `speed = .*", 'such as "speed": Real(0.1, 10)'),
    (r"`\{ min = 0\.0.*", "Real(0, 1)"),
    (r", or add a \[\[start\]\] table", ", or pass start="),
    (r"use `stall`.*", "use evaluations= or time="),
    (r"give one a `window`.*", "leave algorithm= out"),
    (r"`(\w+) = ([^`]*)`", r"\1=\2"),
    (r"`(?:search|stop|evaluation|problem)\.(\w+)`", r"\1="),
    (r"\btrue\b", "True"),
    (r"\bfalse\b", "False"),
    (r"the episode's seed", "the function's seed argument"),
    (
        r"start a worker with `archipel worker --offer SPEC`, or with",
        "start workers with",
    ),
]


def translated(text: str) -> str:
    text, _, users = text.partition(REPORTS)
    for pattern, replacement in TERMS:
        text = re.sub(pattern, replacement, text)
    return text + users


def of_mistake(keys: list[str], message: str, advice: str) -> str:
    text = translated(f"{message}: {advice}")
    if keys[:2] == ["problem", "parameters"]:
        where = "space" + "".join(f"[{name!r}]" for name in keys[2:3])
        rest = [key.replace("permutation", "items") for key in keys[3:4]]
        return ".".join([where, *rest]) + f": {text}"
    names = [key for key in keys if not key.isdigit()]
    if names[:1] == ["start"]:
        return "start" + "".join(f"[{name!r}]" for name in names[2:3]) + f": {text}"
    keyword = names[1:2] or [name for name in names if name == "seed"]
    return ": ".join([*keyword, text])


def warnings_of(status: Json) -> list[str]:
    """What its user should know, and would not see in the result."""
    notices = [
        translated(notice.splitlines()[0])
        for notice in status["notices"]
        if re.search(r"gets? no work|not reproducible", notice) or status["waiting"]
        if "program was changed" not in notice
    ]
    mended = max(status["changes"], default=0)
    failures = [one for one in status["recent_failures"] if one["generation"] >= mended]
    if status["state"] == "finished" and failures:
        cause = translated(failures[-1]["cause"])
        failed = f"{status['failures']} of {status['evaluations']} evaluations"
        notices.append(f"{failed} failed, the last with {cause}")
    return notices


def breakdown_in(status: Json) -> str | None:
    """The failure for which a worker is set aside."""
    notices = (
        one.partition("has been completed before: ") for one in status["notices"]
    )
    return next((failure for _, _, failure in notices if failure), None)


class WorkerTraceback(Exception):
    """What a worker printed when the function failed there."""


def exception_of(error: str) -> Exception:
    """For a run that has failed: of the function's own class, if this process has that."""
    first, *log = error.splitlines()
    text = translated(first.removeprefix("every episode fails: "))
    name, _, message = text.partition(":")
    exception = of_class(name, message.removeprefix(" ")) or RuntimeError(text)
    # A worker labels what the process printed, and adds its request.
    printed = [
        line.removeprefix(" stderr | ")
        for line in log
        if not re.match(r" *(request|reply|scratch|stdout) \| ", line)
    ]
    if printed:
        exception.__cause__ = WorkerTraceback("\n" + "\n".join(printed))
    return exception


def of_class(name: str, message: str) -> Exception | None:
    """It imports nothing and calls no `__init__`, since the name comes from a worker."""
    module, _, own = name.rpartition(".")
    for home in [module] if module else ["__main__", "builtins"]:
        kind = getattr(sys.modules.get(home), "__dict__", {}).get(own)
        if isinstance(kind, type) and issubclass(kind, Exception):
            try:
                exception = kind.__new__(kind)
                exception.args = (message,) if message else ()
                if kind is KeyError:
                    # Its text is the key's repr.
                    with suppress(ValueError, SyntaxError):
                        exception.args = (ast.literal_eval(message),)
                return exception if message in str(exception) else None
            except (AttributeError, TypeError):
                return None
    return None
