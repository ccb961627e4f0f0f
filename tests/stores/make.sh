#!/usr/bin/env bash
# Adds a store that the given program wrote: tests/stores/make.sh target/release/archipel
# Each release adds one, and the tests open them all. Never write a released one again.
set -euo pipefail
archipel=$(realpath "$1")
kept=$(realpath "$(dirname "$0")")/$("$archipel" --version | cut -d ' ' -f 2)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

write_spec() {
    printf '[problem]\n%s\n' "$1"
    printf '[[islands]]\nalgorithm = "%s"\npopulation = 6\n' ga sa cem cmaes de
    printf '[migration]\nevery = 2\nlag = 1\n'
    printf '[evaluation]\nepisodes = 4\nrounds = 2\nvalidation_episodes = 8\nrecord = "all"\n'
    printf '[stop]\ngenerations = 12\n'
}
write_spec 'kind = "function"' > plain.toml
write_spec $'kind = "tetris"\nheight = 6' > noisy.toml

"$archipel" run plain.toml --set stop.generations=5
# With this rule it stops while some islands are ahead, in the middle of a round.
"$archipel" run noisy.toml --set stop.steps=5000 --threads 2
"$archipel" run plain.toml --store whole
"$archipel" run noisy.toml --store whole

mkdir -p "$kept"
cp .archipel/archipel.db "$kept"
"$archipel" list --store whole --json > "$kept/continued.json"
"$archipel" list --json > "$kept/list.json"
