#!/bin/sh
# Makes a program in its scratch folder and runs it, as an evaluator that compiles would.
set -e
printf '#!/bin/sh\necho %s\n' "$1" >"$2/program"
chmod +x "$2/program"
"$2/program"
