"""The `__main__` of a process that a function spawns from inside a worker."""

import os
import sys

from ._evaluator import SOURCE, load

if __name__ == "__mp_main__":
    load(os.environ[SOURCE])
    # multiprocessing makes the new `__main__` from a copy of these.
    globals().update(vars(sys.modules["__main__"]))
