"""The `archipel` command."""

import os
import signal
import sys

from . import _engine


def main() -> None:
    # Python's handler would wait for the command to return.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A worker runs submitted functions in the Python that it is installed in.
    os.environ.setdefault("ARCHIPEL_PYTHON", sys.executable)
    sys.exit(_engine.main(["archipel", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
