"""The UCI example on a real engine. It needs Debian's toga2, and python-chess in `python3`."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TEST_BINARY", ROOT / "target/debug/archipel")).resolve()
SPEC = ROOT / "examples/uci/toga.toml"


class Toga(unittest.TestCase):
    def archipel(self, *words: str | Path) -> str:
        done = subprocess.run(
            [BINARY, *words],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_detuned_weights_are_tuned_and_a_sequential_test_confirms_the_gain(
        self,
    ) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        result = json.loads(self.archipel("run", SPEC, "--json"))
        elo = result["best"]["validation"]["elo"]
        self.assertGreater(elo["mean"], 3 * elo["stderr"], result)
        self.assertTrue(result["reproducible"], result)

        (self.folder / "best.json").write_text(self.archipel("best", "1"))
        test = ["--genome=best.json", "--seed=2", "--sprt=0,30", "--json"]
        comparison = json.loads(self.archipel("compare", SPEC, *test))
        self.assertEqual(comparison["decision"], "better", comparison)

        options = self.archipel("best", "1", "--format=uci")
        self.assertRegex(options, r"setoption name King Safety value \d+\n")
        self.archipel("files", "1", "--out=games")
        self.assertIn(
            "[Result ", (self.folder / "games/episode-0/games.pgn").read_text()
        )


if __name__ == "__main__":
    unittest.main()
