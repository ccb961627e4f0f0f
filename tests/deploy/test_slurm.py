"""The batch script of docs/clusters.md, on the real Slurm of slurm.sh."""

import json
import os
import re
import shutil
import sys
import unittest
from typing import Any

from support import (
    BINARY,
    ENDLESS,
    HERE,
    ROOT,
    documented,
    local_result,
    outcome,
    replaced,
    run,
    temporary_folder,
    until,
)

SPEC = """
[problem]
kind = "command"
name = "gated"
command = ["sh", "gated.sh", "{x}"]
mode = "once"
goal = "minimize"
noisy = false

[problem.parameters]
x = { min = -100000, max = 100000, type = "int" }

[stop]
generations = 40
"""
# It notes each call. From the 16th, it waits for as long as the file `gate` exists.
EVALUATOR = """
echo "$1" >>calls
while [ -e gate ] && [ "$(wc -l <calls)" -ge 16 ]; do sleep 0.1; done
echo $(($1 * $1))
"""


class Slurm(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = folder = temporary_folder(self)
        (folder / "archipel").symlink_to(BINARY)
        shutil.copytree(ROOT / "examples/python", folder / "examples/python")
        (folder / "search.sh").write_text(documented("#SBATCH"))
        (folder / "gated.toml").write_text(SPEC)
        (folder / "gated.sh").write_text(EVALUATOR)
        (folder / "calls").touch()
        until("idle nodes", lambda: run("sinfo", "-ho%D %T") == "2 idle\n")

    def sbatch(self, line: str) -> str:
        environment = os.environ | {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        job = run("sh", "-ec", line, cwd=self.folder, env=environment).split()[-1]
        self.addCleanup(run, "scancel", "--quiet", job)
        return job

    def log(self, job: str) -> str:
        return (self.folder / f"slurm-{job}.out").read_text()

    def calls(self) -> list[str]:
        return (self.folder / "calls").read_text().split()

    def await_state(self, job: str, wanted: str) -> None:
        def reached() -> bool:
            state = run("squeue", "--states=all", "-ho%T", f"--job={job}").strip()
            if state != wanted and state in ["COMPLETED", "FAILED"]:
                self.fail(f"job {job} is {state}:\n{self.log(job)}")
            return state == wanted

        until(f"job {job} to be {wanted}", reached, seconds=60)

    def only_run(self, name: str) -> Any:
        store = [f"--store={self.folder}/runs/{name}", "--json"]
        (listed,) = json.loads(run(BINARY, "list", *store))
        return json.loads(run(BINARY, "status", listed["run"], *store))

    def await_search(self, job: str, threads: list[int]) -> None:
        """The job ends well, after a search as wide as these workers."""
        self.await_state(job, "COMPLETED")
        log = self.log(job)
        started = re.findall(r"worker started .*threads=(\d+)", log)
        self.assertCountEqual(map(int, started), threads, log)
        self.assertIn(f"--parallel {sum(threads)}.", log)
        self.assertEqual(self.only_run(job)["state"], "finished")

    def test_the_documented_job_runs_an_own_program_on_its_eight_cpus(self) -> None:
        self.await_search(self.sbatch(documented("sbatch -n 8")), [8])

    def test_each_node_has_one_worker_with_all_of_the_jobs_cpus_there(self) -> None:
        self.await_search(self.sbatch("sbatch -n 3 -c 3 search.sh gated.toml"), [6, 3])

    def test_two_jobs_share_a_folder_and_a_node(self) -> None:
        first = self.sbatch("sbatch -N 2 search.sh gated.toml")
        second = self.sbatch("sbatch -c 4 search.sh gated.toml")
        self.await_search(first, [1, 1])
        self.await_search(second, [4])

    def test_a_built_in_problem_needs_no_offer(self) -> None:
        short = replaced(ENDLESS.read_text(), "1000000", "2")
        (self.folder / "tetris.toml").write_text(short)
        # Workers that cannot start end the job, which would otherwise idle to its time limit.
        job = self.sbatch("sbatch search.sh tetris.toml")
        self.await_state(job, "FAILED")
        self.assertIn("leave this --offer out", self.log(job))

        script = replaced(documented("#SBATCH"), ' --offer "$spec"', "")
        (self.folder / "search.sh").write_text(script)
        self.await_search(self.sbatch("sbatch search.sh tetris.toml"), [1])

    def test_a_requeued_job_continues_and_never_searches_twice(self) -> None:
        (self.folder / "gate").touch()
        job = self.sbatch("sbatch -n 4 search.sh gated.toml")
        until("calls at the gate", lambda: len(self.calls()) >= 16)
        run("scontrol", "requeuehold", job)
        self.await_state(job, "PENDING")
        self.assertIn(self.only_run(job)["generations"], range(1, 40))

        (self.folder / "gate").unlink()
        run("scontrol", "release", job)
        self.await_state(job, "COMPLETED")
        self.assertIn("Continuing run 1.", self.log(job))
        result, calls = self.only_run(job), self.calls()

        run("scontrol", "requeue", job)
        self.await_state(job, "COMPLETED")
        self.assertIn("Restarts=2", run("scontrol", "show", "job", job))
        # Another job names the same run, with other CPUs.
        later = self.sbatch(f"sbatch -n 2 search.sh gated.toml {job}")
        self.await_state(later, "COMPLETED")
        self.assertIn(result["digest"], self.log(later))
        self.assertEqual(self.calls(), calls)

        calm = local_result(self.folder / "gated.toml", 40, "--parallel=4")
        self.assertEqual(outcome(self.only_run(job)), outcome(calm))


if __name__ == "__main__":
    if "TEST_SLURM" in os.environ:
        unittest.main(verbosity=2)
    cluster = str(HERE / "slurm.sh")
    command = [cluster, "timeout", "600", sys.executable, *sys.argv]
    os.execve(cluster, command, os.environ | {"TEST_SLURM": "1"})
