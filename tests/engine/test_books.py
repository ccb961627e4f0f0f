"""The opening books of the UCI example. It needs python-chess in `python3`."""

import gzip
import os
import runpy
import tempfile
import tracemalloc
import unittest
import zipfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

MATCH = runpy.run_path(str(Path(__file__).parents[2] / "examples/uci/match.py"))
E4 = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq -"
D4_D5 = "rnbqkbnr/ppp1pppp/8/3p4/3P4/8/PPP1PPPP/RNBQKBNR w KQkq -"
SHUFFLED = "1rk3r1/pppppppp/8/8/8/8/PPPPPPPP/1RK3R1 w"


class Books(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(patch("tempfile.tempdir", str(self.folder)))

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return self.folder / name

    def boards(self, path, count):
        book = MATCH["read_book"](path)
        return [MATCH["opening"](book, 0, seed) for seed in range(count)]

    def test_each_opening_is_as_likely_however_the_book_is_written(self):
        long = "x" * 300
        for name, text in [
            ("a.epd", f"{E4}\n{D4_D5} c0 {long};"),
            ("a.fen", f"\ufeff{E4} 0 1\r\n\r\n# {long}\r\n  {D4_D5};\r\n"),
            ("a.pgn", f"1. e4 *\n\n1. d4 {{{long}\n[%eval 0.1]}} d5 *\n"),
            ("b.PGN", "\ufeff1. e4 *\r1. d4\rd5 *\r"),
            (
                "c.pgn",
                (
                    f'\ufeff[Event "a"]\n[FEN "{E4} 0 1"]\n\n*\n'
                    '[Event "b"]\n\n[Site "c"]\n\n{first}\n1. d4\n\n1... d5 1/2-1/2'
                ),
            ),
        ]:
            boards = self.boards(self.write(name, text), 300)
            counts = Counter(board.epd() for board in boards)
            self.assertEqual(set(counts), {E4, D4_D5}, name)
            self.assertAlmostEqual(counts[E4], 150, delta=30, msg=name)
            self.assertFalse(any(board.chess960 for board in boards))

    def test_chess960_keeps_its_castling(self):
        for name, text in [
            ("x-fen.epd", f"{SHUFFLED} KQkq -"),
            ("shredder.epd", f"{SHUFFLED} GBgb - 0 1"),
            ("a.pgn", f'[Variant "Chess960"]\n[FEN "{SHUFFLED} KQkq - 0 1"]\n\n*'),
            ("b.pgn", f'[FEN "{SHUFFLED} GBgb - 0 1"]\n\n1. a3 O-O *'),
        ]:
            [board] = self.boards(self.write(name, text), 1)
            castlings = {move.uci() for move in board.generate_castling_moves()}
            self.assertEqual(castlings, {"c1b1", "c1g1"}, name)

    def test_a_zipped_book_is_unpacked_once_and_again_when_it_changes(self):
        path, unpacked = self.folder / "a.zip", f"archipel-books-{os.getuid()}/*.pgn"
        for moves, end, copies in [("e4", E4, 1), ("e4", E4, 1), ("d4 d5", D4_D5, 2)]:
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("books/a.pgn", f"1. {moves} *")
                archive.writestr("__MACOSX/books/._a.pgn", "\0")
            self.assertEqual(self.boards(path, 1)[0].epd(), end)
            self.assertEqual(len(list(self.folder.glob(unpacked))), copies)

    def test_a_large_book_is_not_held_in_memory(self):
        for name, entry in [("a.epd", f"{E4}\n"), ("a.pgn", "1. e4 *\n\n")]:
            path = self.write(name, entry * (8_000_000 // len(entry)))
            tracemalloc.start()
            self.addCleanup(tracemalloc.stop)
            self.assertEqual(self.boards(path, 3)[2].epd(), E4)
            self.assertLess(tracemalloc.get_traced_memory()[1], 500_000)
            tracemalloc.stop()

    def test_a_bad_book_says_what_is_wrong(self):
        (self.folder / "a.epd.gz").write_bytes(gzip.compress(E4.encode()))
        for path, fault in [
            (self.folder / "a.epd.gz", "unpack"),
            (self.write("empty.epd", ""), "empty"),
            (self.write("games.txt", "1. e4 *"), "no openings"),
            (self.write("a.epd", "# kings\n8/8/8/8/8/8/8/8 w - -"), "line 2: .* legal"),
            (self.write("a.pgn", '[Variant "Atomic"]\n\n1. e4 *'), "only chess"),
            (self.write("b.pgn", "\n\n1. e5 *"), "line 3: illegal"),
        ]:
            with self.assertRaisesRegex((SystemExit, ValueError), fault):
                self.boards(path, 1)


if __name__ == "__main__":
    unittest.main()
