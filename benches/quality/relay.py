"""An evaluator that hands its standard input and output to the benchmark: `relay.py SOCKET`.

It starts in milliseconds, where importing a test suite for each run would take most of the time.
"""

import socket
import sys

with socket.socket(socket.AF_UNIX) as benchmark:
    benchmark.connect(sys.argv[1])
    socket.send_fds(benchmark, [b"."], [0, 1])
    benchmark.recv(1)
