#!/bin/sh
# Goes through its scratch folder, to show that a read-only container still has one.
set -e
echo $((($1 - 7) * ($1 - 7))) >"$2/score"
# Slow enough for a round to be worth several workers.
sleep 0.3
cat "$2/score"
