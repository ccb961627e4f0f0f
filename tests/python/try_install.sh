#!/usr/bin/env bash
# Runs a search with the package that is installed in a Python environment, outside the checkout and
# with a PATH that has no Rust:
#
#   tests/python/try_install.sh ENVIRONMENT
set -euo pipefail
cd "${1:?usage: try_install.sh ENVIRONMENT}"

PATH=$PWD/bin python -c '
import archipel as ap, subprocess
assert ap.minimize(lambda p: p["x"] ** 2, {"x": ap.Real(-1, 2)}, evaluations=50, workers=2).score < 0.01
subprocess.run(["archipel", "problems"], check=True, stdout=subprocess.DEVNULL)'
