"""deploy/compose.yaml on real containers."""

import json
import os
import re
import secrets
import sys
import unittest
from pathlib import Path
from typing import Any

import images
from support import (
    BINARY,
    ENDLESS,
    HERE,
    ROOT,
    Client,
    Failed,
    local_result,
    outcome,
    run,
    temporary_folder,
    until,
)


def inspect(container: str) -> Any:
    return json.loads(run("docker", "inspect", container))[0]


class Compose(unittest.TestCase):
    def setUp(self) -> None:
        base = self.enterContext(images.base())
        self.image = self.enterContext(images.archipel(base))
        self.base = base
        self.folder = temporary_folder(self)
        self.files = [ROOT / "deploy/compose.yaml", HERE / "compose.override.yaml"]
        self.project = f"archipel-test-{os.getpid()}"
        self.network = f"{self.project}_default"
        self.environment = os.environ | {
            "ARCHIPEL_IMAGE": self.image,
            "ARCHIPEL_TOKEN": secrets.token_hex(16),
            "ARCHIPEL_PUBLISH_GRPC": "127.0.0.1:",
            "ARCHIPEL_PUBLISH_HTTP": "127.0.0.1:",
            # Keeps the search short enough to repeat here.
            "ARCHIPEL_WORKER_CPUS": "0.1",
        }
        self.addCleanup(self.compose, "down", "--volumes", "--timeout=1")
        self.client = Client(self.archipel)

    def compose(self, *arguments: str) -> str:
        files = [f"--file={file}" for file in self.files]
        project = f"--project-name={self.project}"
        return run("docker-compose", project, *files, *arguments, env=self.environment)

    def override(self, **services: Any) -> None:
        file = self.folder / "override.yaml"
        file.write_text(json.dumps({"services": services}))
        self.files.append(file)

    def archipel(self, *arguments: str | Path) -> str:
        address = run("docker", "port", self.coordinator, "7470").split()[0]
        return run(BINARY, *arguments, "--coordinator", address, env=self.environment)

    def scale(self, count: int) -> list[str]:
        """The workers' containers, by the short ids that are also their host names."""
        self.compose(
            "up", "--detach", "--no-recreate", "--wait", f"--scale=worker={count}"
        )
        self.coordinator = self.compose("ps", "--quiet", "coordinator").strip()
        workers = [
            line[:12] for line in self.compose("ps", "--quiet", "worker").split()
        ]
        self.assertEqual(len(workers), count)
        return workers

    def address(self, container: str) -> str:
        networks = inspect(container)["NetworkSettings"]["Networks"]
        return str(networks[self.network]["IPAddress"])

    def take_a_free_address(self) -> str:
        idle = [f"--network={self.network}", self.base, "sleep", "600"]
        container = run("docker", "run", "--detach", *idle).strip()
        self.addCleanup(run, "docker", "rm", "--force", container)
        return self.address(container)

    def test_an_evaluator_runs_what_it_builds_in_its_scratch_folder(self) -> None:
        # The image under test may have no shell, so the workers get one as a user's would.
        image = self.enterContext(images.evaluator(self.base, self.image))
        self.addCleanup(self.compose, "down", "--timeout=1")
        offer = "--offer=/opt/evaluator/builds.toml"
        command = ["worker", "--coordinator=coordinator:7470", offer]
        self.override(worker={"image": image, "command": command, "cpus": 1})
        self.scale(1)
        spec = HERE / "evaluator/builds.toml"
        result = self.client.ask("submit", spec, "--wait")
        self.assertEqual(result["failures"], 0)
        self.assertEqual(outcome(result), outcome(local_result(spec, 1)))

    def test_a_run_too_large_for_the_container_is_refused_and_others_go_on(
        self,
    ) -> None:
        # The chart's limit.
        self.override(coordinator={"mem_limit": "2g", "memswap_limit": "2g"})
        self.scale(1)
        run_id = self.client.ask("submit", ENDLESS)["run"]
        self.client.await_progress(run_id)

        spec = HERE / "oversized.toml"
        estimate = json.loads(run(BINARY, "check", spec, "--json"))["cost"]
        with self.assertRaises(Failed) as refusal:
            self.archipel("submit", spec)
        sizes = re.findall(r"([\d.]+) GiB", str(refusal.exception))
        self.assertEqual(len(sizes), 2, refusal.exception)
        needed, available = map(float, sizes)
        self.assertAlmostEqual(needed, estimate["memory_bytes"] / 2**30, delta=0.1)
        self.assertLessEqual(available, 2)

        self.client.await_progress(run_id)
        self.assertEqual([r["run"] for r in self.client.ask("list")], [run_id])
        self.assertEqual(inspect(self.coordinator)["RestartCount"], 0)

    def test_a_search_outlives_every_fault(self) -> None:
        try:
            self.search_through_faults()
        except BaseException:
            print(self.compose("logs", "--tail=20"), file=sys.stderr)
            raise

    def search_through_faults(self) -> None:
        client = self.client
        workers = self.scale(1)
        self.assertEqual(inspect(workers[0])["Config"]["User"], "65532:65532")
        run_id = client.ask("submit", ENDLESS)["run"]
        client.await_workers(workers)

        connected = client.await_workers(self.scale(3))
        self.assertEqual([worker["threads"] for worker in connected], [1, 1, 1])
        workers = self.scale(2)
        client.await_workers(workers)

        # Another container takes the dead coordinator's address, so it returns at a new one.
        old_address = self.address(self.coordinator)
        run("docker", "kill", self.coordinator)
        self.assertIn(old_address, (self.take_a_free_address() for _ in range(5)))
        self.compose("up", "--detach", "--force-recreate", "--wait", "coordinator")
        self.coordinator = self.compose("ps", "--quiet", "coordinator").strip()
        self.assertNotEqual(self.address(self.coordinator), old_address)
        client.await_workers(workers)

        # With no packet to say so, only its silence shows that this worker is gone.
        run("docker", "network", "disconnect", self.network, workers[0])
        client.await_workers(workers[1:])
        client.await_progress(run_id)
        run("docker", "network", "connect", self.network, workers[0])
        client.await_workers(workers)
        self.assertEqual([inspect(w)["RestartCount"] for w in workers], [0, 0])

        # A worker that overstays its grace period is killed, and exits with 137.
        run("docker", "stop", workers[0])
        self.assertEqual(inspect(workers[0])["State"]["ExitCode"], 0)

        last = client.stop_soon(run_id)
        result = client.ask("watch", run_id)
        self.assertEqual(outcome(result), outcome(local_result(ENDLESS, last)))

        run("docker", "update", "--cpus=2", workers[0])
        run("docker", "start", workers[0])
        until(
            "a second thread under the higher limit",
            lambda: sorted(w["threads"] for w in client.ask("workers")) == [1, 2],
        )


if __name__ == "__main__":
    unittest.main(verbosity=2)
