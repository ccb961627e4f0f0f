"""An evaluator for any UCI engine: one opening from a book, played in both colours.

It needs python-chess. Each parameter is one of the engine's UCI options.
"""

import argparse
import io
import json
import random
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import chess
import chess.engine
import chess.pgn

Options = dict[str, Any]


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine")
    parser.add_argument(
        "book", type=Path, help="a PGN file, or one of EPD or FEN lines"
    )
    limit = parser.add_mutually_exclusive_group(required=True)
    limit.add_argument("--nodes", type=int)
    limit.add_argument("--depth", type=int)
    limit.add_argument("--seconds", type=float, help="for a move; not reproducible")
    parser.add_argument("--option", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument(
        "--random-plies",
        type=int,
        default=0,
        help="after the book's, so that a small book does not repeat its games",
    )
    parser.add_argument("--most-plies", type=int, default=400, help="then it is a draw")
    return parser.parse_args()


def read_book(path: Path) -> list[str]:
    """As EPD. A large book would take long to parse, so a line waits until it is played."""
    # Only names and comments are ever in another encoding.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if path.suffix.lower() != ".pgn":
        lines = (line.split("#")[0].replace(";", " ") for line in text.splitlines())
        return [" ".join(line.split()[:4]) for line in lines if line.strip()]
    # python-chess needs a blank line between two games.
    file = io.StringIO(text.replace("[Event ", "\n[Event "))
    games = iter(lambda: chess.pgn.read_game(file), None)
    return [game.end().board().epd() for game in games]


def opening(book: list[str], random_plies: int, seed: int) -> chess.Board:
    chance = random.Random(seed)
    board = chess.Board(chance.choice(book))
    for _ in range(random_plies):
        if moves := sorted(board.legal_moves, key=chess.Move.uci):
            board.push(chance.choice(moves))
    return board


def play(
    arguments: argparse.Namespace, board: chess.Board, white: Options, black: Options
) -> str:
    """The result, as PGN writes it. New processes keep one game from affecting the next."""
    fixed = dict(option.split("=", 1) for option in arguments.option)
    limit = chess.engine.Limit(
        nodes=arguments.nodes, depth=arguments.depth, time=arguments.seconds
    )
    with ExitStack() as stack:
        engines = {}
        for colour, options in ((chess.WHITE, white), (chess.BLACK, black)):
            engine = chess.engine.SimpleEngine.popen_uci(arguments.engine)
            engines[colour] = stack.enter_context(engine)
            engine.configure(fixed | options)
        while not board.is_game_over():
            is_long = len(board.move_stack) >= arguments.most_plies
            if is_long or board.is_fifty_moves() or board.is_repetition():
                return "1/2-1/2"
            move = engines[board.turn].play(board, limit).move
            if move is None:
                raise chess.engine.EngineError(f"no move in {board.fen()}")
            board.push(move)
    return board.result()


def score(
    arguments: argparse.Namespace, book: list[str], request: dict[str, Any]
) -> Options:
    sides = {"parameters": request["parameters"], "opponent": request["opponent"]}
    points, draws, games = 0.0, 0, []
    for white, black in (("parameters", "opponent"), ("opponent", "parameters")):
        board = opening(book, arguments.random_plies, request["seed"])
        result = play(arguments, board, sides[white], sides[black])
        of_white = {"1-0": 1.0, "0-1": 0.0}.get(result, 0.5)
        points += of_white if white == "parameters" else 1 - of_white
        draws += of_white == 0.5
        game = chess.pgn.Game.from_board(board)
        game.headers.update(White=white, Black=black, Result=result)
        games.append(f"{game}\n\n")
    Path(request["scratch"], "games.pgn").write_text("".join(games))
    return {"score": points / 2, "metrics": {"draws": draws / 2}}


def main() -> None:
    arguments = read_arguments()
    book = read_book(arguments.book)
    if not book:
        sys.exit(f"{arguments.book} has no openings")
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = score(arguments, book, request)
        except chess.engine.EngineError as error:
            reply = {"error": str(error)}
        print(json.dumps({"id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
