"""An evaluator for any UCI engine: one opening from a book, played in both colours.

It needs python-chess. Each parameter is one of the engine's UCI options.
"""

import argparse
import fcntl
import io
import json
import mmap
import os
import random
import re
import shutil
import sys
import tempfile
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chess
import chess.engine
import chess.pgn

Options = dict[str, Any]

# The start of a line, with the byte order mark that a first line may have.
LINE_START = re.compile(rb"(?<![^\r\n])(?:\xef\xbb\xbf)?[ \t]*(?=\S)")
POSITION = re.compile(rb'"?(\w+/[^\r\n#;,"]*)')
TAG = re.compile(rb'\[\w+\s+"')
FIRST_MOVE = re.compile(rb"1\.(?!\.)")
RESULTS = (b"*", b"1-0", b"0-1", b"1/2-1/2")
# Bytes. No line of a book is longer.
LONGEST_LINE = 4096


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine")
    parser.add_argument(
        "book", type=Path, help="a PGN file, or one of EPD or FEN lines; may be zipped"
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


@dataclass
class Book:
    """Only the openings that are played are read, and all processes share the file's memory."""

    path: Path
    text: mmap.mmap
    is_pgn: bool

    def starts_opening(self, offset: int) -> bool:
        line = LINE_START.match(self.text, offset)
        if not line:
            return False
        if not self.is_pgn:
            return bool(POSITION.match(self.text, line.end()))
        before = self.text[max(0, offset - LONGEST_LINE) : offset]
        before = before.removeprefix(b"\xef\xbb\xbf")
        lines = [one.strip() for one in before.splitlines()]
        previous = next(filter(None, reversed(lines)), b"")
        if TAG.match(previous):
            return False
        if TAG.match(self.text, line.end()):
            return True
        # A game without tags follows a result, a blank line or a comment line.
        is_apart = not previous or previous.endswith(RESULTS) or not lines[-1]
        is_apart = is_apart or previous.startswith((b";", b"%"))
        return is_apart and bool(FIRST_MOVE.match(self.text, line.end()))

    def next_opening(self, offset: int) -> int:
        """Where the first one from this offset on starts, or else the end of the book."""
        starts = (line.start() for line in LINE_START.finditer(self.text, offset))
        return next(filter(self.starts_opening, starts), len(self.text))

    def choose(self, chance: random.Random) -> chess.Board:
        # Each opening has one first byte, so long ones are no likelier than short ones.
        while not self.starts_opening(start := chance.randrange(len(self.text))):
            pass
        entry = self.text[start : self.next_opening(start + 1)]
        # Only names and comments are ever in another encoding.
        text = entry.decode("utf-8-sig", errors="replace").strip()
        try:
            board = chess.Board(end_of_game(text) if self.is_pgn else position(text))
            board.chess960 = board.has_chess960_castling_rights()
            if board.status() & ~chess.STATUS_INVALID_CASTLING_RIGHTS:
                raise ValueError(f"{board.epd()} is no legal position")
        except ValueError as error:
            line = len(self.text[:start].splitlines()) + 1
            raise ValueError(f"{self.path}, line {line}: {error}") from error
        return board


def position(line: str) -> str:
    """An EPD or FEN line without its counters and comments."""
    return " ".join(re.findall(r'[^\s#;,"]+', line.splitlines()[0])[:4])


def end_of_game(pgn: str) -> str:
    """The last position, as EPD."""
    # python-chess would end the game at a blank line.
    lines = filter(None, map(str.strip, pgn.splitlines()))
    game = chess.pgn.read_game(io.StringIO("\n".join(lines)))
    if game is None or game.errors:
        raise ValueError(game.errors[0] if game else "this is no game")
    if game.headers.variant() is not chess.Board:
        raise ValueError("only chess and Chess960 can be played")
    return game.end().board().epd()


def unzip(path: Path) -> Path:
    """The book in an archive. One process of this user unpacks it for all the others."""
    folder = Path(tempfile.gettempdir(), f"archipel-books-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        sys.exit(f"{folder} is another user's: set TMPDIR to a folder of your own")
    with zipfile.ZipFile(path) as archive, open(folder / "lock", "w") as lock:
        books = [
            member
            for member in archive.infolist()
            if re.fullmatch(r"(?i)[^.].*\.(epd|fen|pgn)", Path(member.filename).name)
        ]
        if len(books) != 1:
            sys.exit(
                f"the archive {path} has {len(books)} EPD, FEN or PGN files: "
                "unpack it, and name one book"
            )
        [book] = books
        unpacked = folder / f"{book.CRC:08x}-{book.file_size}{book.filename[-4:]}"
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not unpacked.exists():
            with archive.open(book) as source, open(folder / "partial", "wb") as copy:
                shutil.copyfileobj(source, copy)
            (folder / "partial").rename(unpacked)
    return unpacked


def read_book(path: Path) -> Book:
    try:
        plain = unzip(path) if path.suffix.lower() == ".zip" else path
        with plain.open("rb") as file:
            text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        sys.exit(f"cannot read the book {path}: {error}")
    if b"\0" in text[:LONGEST_LINE]:
        sys.exit(f"{path} is not plain text: unpack it, or save it as UTF-8")
    book = Book(path, text, plain.suffix.lower() == ".pgn")
    if book.next_opening(0) == len(text):
        sys.exit(f"{path} has no openings: give EPD or FEN lines, or a .pgn file")
    return book


def opening(book: Book, random_plies: int, seed: int) -> chess.Board:
    chance = random.Random(seed)
    board = book.choose(chance)
    for _ in range(random_plies):
        if moves := sorted(board.legal_moves, key=chess.Move.uci):
            board.push(chance.choice(moves))
    return board


def play(
    arguments: argparse.Namespace, board: chess.Board, white: Options, black: Options
) -> str:
    """The result, as PGN writes it. New processes keep one game from affecting the next."""
    fixed = dict(option.split("=", 1) for option in arguments.option)
    # python-chess refuses this option, and sets it by itself for a board of Chess960.
    board.chess960 |= fixed.pop("UCI_Chess960", "").lower() == "true"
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
    arguments: argparse.Namespace, book: Book, request: dict[str, Any]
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
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = score(arguments, book, request)
        except (chess.engine.EngineError, ValueError) as error:
            reply = {"error": str(error)}
        print(json.dumps({"id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
