"""What a function may know of the call that it is in."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path
from typing import SupportsFloat

from ._curve import Curve


def temporary_folder(stack: ExitStack) -> str:
    from tempfile import TemporaryDirectory

    folder = TemporaryDirectory(prefix="archipel-", ignore_cleanup_errors=True)
    return stack.enter_context(folder)


class Trial:
    """One call. A function gets it if it has an argument `trial`."""

    def __init__(
        self,
        seed: int,
        number: int | None,
        stack: ExitStack,
        folder: str | None,
        curve: Curve,
    ) -> None:
        #: Its candidate's, from 0, as in the column `number` of `frame()`. It is None for a call
        #: outside the search, such as one that validates the winner.
        self.number = number
        #: For all of the call's randomness, as the argument `seed` is.
        self.seed = seed
        self._stack, self._folder, self._curve = stack, folder, curve

    def report(self, score: SupportsFloat) -> bool:
        """Records the score after the next step, such as an epoch.

        Returns True if this call should stop now, which happens only with `prune=True`. The
        function then returns that score or None, and its candidate never wins.
        """
        return self._curve.report(score)

    @property
    def folder(self) -> Path:
        """An empty folder of this call's own. Only what `keep=` names outlasts the call."""
        self._folder = self._folder or temporary_folder(self._stack)
        return Path(self._folder)

    @property
    def slot(self) -> int:
        """The number of the worker's process, from 0, by which it can pick a GPU or a port.

        It is 0 in the script's own process.
        """
        return int(os.environ.get("ARCHIPEL_SLOT", "0"))

    def __repr__(self) -> str:
        return f"Trial(number={self.number}, seed={self.seed})"
