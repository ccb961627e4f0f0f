"""Referees a rock-paper-scissors genome against the 43 bots of the RoShamBo competitions.

    pip install open_spiel
    cargo build --release
    python3 benches/rps_referee.py [--genome G] [--passes N]

Each match is one `archipel play rps`, driven through a pipe. The bots only referee: do not tune a
player on this score, or it stops saying how the player does against strangers.
"""

import statistics
import subprocess

import pyspiel
import runner

# Some bots crash in a match of any other length.
ROUNDS = 1000
# In open_spiel's order, where each move also beats the one before it.
MOVES = "rps"


def play_match(command: list[str], bot_name: str) -> int:
    """Returns the score of the player that `command` starts."""
    game = pyspiel.load_game(
        f"repeated_game(stage_game=matrix_rps(),num_repetitions={ROUNDS})"
    )
    state = game.new_initial_state()
    bot = pyspiel.make_roshambo_bot(0, bot_name, ROUNDS)
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, bufsize=1
    ) as player:
        assert player.stdin and player.stdout and player.stderr
        while not state.is_terminal():
            bot_move = bot.step(state)
            player.stdin.write(MOVES[bot_move] + "\n")
            reply = player.stdout.readline().strip()
            if not reply:
                raise SystemExit(player.stderr.read())
            state.apply_actions([bot_move, MOVES.index(reply)])
        player.communicate()
    return round(float(state.returns()[1]))


def main() -> None:
    parser = runner.parser(__doc__.splitlines()[0])
    parser.add_argument("--genome", default="adaptive")
    parser.add_argument("--passes", type=int, default=10, help="matches per bot")
    options = parser.parse_args()
    if options.passes < 2:
        parser.error("a standard error takes at least 2 passes")

    names: list[str] = sorted(pyspiel.roshambo_bot_names())
    command = [options.archipel, "play", "rps", "--genome", options.genome, "--seed"]
    passes = [
        [
            play_match([*command, str(number * len(names) + place)], name)
            for place, name in enumerate(names)
        ]
        for number in range(options.passes)
    ]
    for name, scores in zip(names, zip(*passes, strict=True), strict=True):
        print(f"{name:20}{statistics.mean(scores):7.0f}")
    means = [statistics.mean(scores) for scores in passes]
    print(f"mean of {len(names)} bots: {runner.mean_and_error(means)}")


if __name__ == "__main__":
    main()
