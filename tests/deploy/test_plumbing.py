"""Health, reflection, metrics, logs and the gRPC API, each through its standard client."""

import json
import os
import re
import subprocess
import unittest
import urllib.parse
from pathlib import Path
from typing import Any

from support import (
    BINARY,
    ENDLESS,
    ROOT,
    Client,
    Failed,
    free_address,
    local_result,
    outcome,
    run,
    samples,
    start,
    temporary_folder,
    until,
)

TOKEN = "a-token-for-the-operator"
BEARER = f"authorization: Bearer {TOKEN}"
ENVIRONMENT = os.environ | {"ARCHIPEL_TOKEN": TOKEN}


def get(url: str, *options: str) -> str:
    return run(
        "curl", "--fail", "--silent", "--show-error", "--noproxy", "*", *options, url
    )


class Protos(unittest.TestCase):
    def test_buf_lints_them(self) -> None:
        self.assertEqual(run("buf", "lint", ROOT / "proto"), "")


class Plumbing(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = temporary_folder(self)
        options = [
            "--listen=127.0.0.1:0",
            "--http=127.0.0.1:0",
            "--json",
            "--log-format=json",
        ]
        self.serve = self.start("serve", BINARY, "serve", *options)
        addresses = json.loads(
            until("its addresses", (self.folder / "serve.out").read_text)
        )
        self.grpc, self.http = addresses["grpc"], addresses["http"]
        self.client = Client(self.archipel)

    def start(self, log: str, *command: str | Path) -> "subprocess.Popen[bytes]":
        return start(self, self.folder / log, *command, env=ENVIRONMENT)

    def start_worker(self) -> "subprocess.Popen[bytes]":
        options = ["--coordinator", self.grpc, "--threads=1", "--log-format=json"]
        return self.start("worker", BINARY, "worker", *options)

    def archipel(self, *arguments: str | Path) -> str:
        return run(BINARY, *arguments, "--coordinator", self.grpc, env=ENVIRONMENT)

    def grpcurl(self, *arguments: str, request: Any = None) -> str:
        data = ["-d", json.dumps(request)] if request else []
        return run("grpcurl", "-plaintext", "-H", BEARER, *data, self.grpc, *arguments)

    def metrics(self) -> str:
        return get(f"http://{self.http}/metrics", "-H", BEARER)

    def test_probes_need_no_token_and_metrics_do(self) -> None:
        for path in ["healthz", "readyz"]:
            self.assertIn(" 200 ", get(f"http://{self.http}/{path}", "--include"))
        with self.assertRaisesRegex(Failed, "error: 401"):
            get(f"http://{self.http}/metrics")

    def test_grpcurl_finds_health_and_the_api_by_reflection(self) -> None:
        expected = {
            "archipel.v1.RunService",
            "archipel.v1.WorkService",
            "grpc.health.v1.Health",
        }
        self.assertLessEqual(expected, set(self.grpcurl("list").split()))
        self.assertIn("rpc Submit", self.grpcurl("describe", "archipel.v1.RunService"))
        with self.assertRaisesRegex(Failed, "Unauthenticated"):
            run("grpcurl", "-plaintext", self.grpc, "list")

        # A probe knows the health service without reflection, and has no token.
        known = str(self.folder / "health.protoset")
        describe = [
            "-protoset-out",
            known,
            self.grpc,
            "describe",
            "grpc.health.v1.Health",
        ]
        run("grpcurl", "-plaintext", "-H", BEARER, *describe)
        check = ["-protoset", known, self.grpc, "grpc.health.v1.Health/Check"]
        self.assertEqual(
            json.loads(run("grpcurl", "-plaintext", *check)), {"status": "SERVING"}
        )

    def test_a_worker_of_another_protocol_is_turned_away_with_both_releases(
        self,
    ) -> None:
        hello = {"protocol": 999, "release": "99.1.2", "name": "future", "threads": 1}
        with self.assertRaises(Failed) as refusal:
            self.grpcurl("archipel.v1.WorkService/Work", request={"hello": hello})
        message = str(refusal.exception).split("\n", 1)[1]
        self.assertIn("99.1.2", message)
        self.assertIn(run(BINARY, "--version").split()[1], message)

    def test_prometheus_scrapes_a_search(self) -> None:
        job = {
            "job_name": "archipel",
            "scrape_interval": "1s",
            "authorization": {"credentials": TOKEN},
            "static_configs": [{"targets": [self.http]}],
        }
        (self.folder / "prometheus.yml").write_text(
            json.dumps({"scrape_configs": [job]})
        )
        address = free_address()
        options = ["--config.file=prometheus.yml", "--storage.tsdb.path=series"]
        self.start(
            "prometheus",
            "prometheus",
            *options,
            f"--web.listen-address={address}",
        )

        def await_true(expression: str) -> None:
            query = urllib.parse.urlencode({"query": expression})
            url = f"http://{address}/api/v1/query?{query}"
            until(expression, lambda: json.loads(get(url))["data"]["result"])

        await_true("archipel_wanted_threads == 0")
        run_id = self.client.ask("submit", ENDLESS)["run"]
        await_true("archipel_backlog_episodes > 0 and archipel_wanted_threads > 0")
        await_true("archipel_waiting_runs == 1")
        worker = self.start_worker()
        await_true("archipel_busy_threads == 1 and archipel_episodes_total > 0")
        await_true("archipel_waiting_runs == 0")
        await_true(f'archipel_best_score{{run="{run_id}"}} > 0')
        self.assertEqual(run("promtool", "check", "metrics", input=self.metrics()), "")

        # A kill costs a retry only if it finds the worker with a batch, as it nearly always does.
        def has_retried() -> bool:
            nonlocal worker
            worker.kill()
            until("no workers", lambda: not self.client.ask("workers"))
            worker = self.start_worker()
            self.client.await_progress(run_id)
            return samples(self.metrics())["archipel_retries_total"] > 0

        until("a retry", has_retried)
        self.archipel("cancel", run_id)
        await_true('archipel_runs{state="cancelled"} == 1')
        await_true("archipel_wanted_threads == 0 and archipel_retries_total > 0")

    def test_a_job_waits_for_a_coordinator_that_starts_with_it(self) -> None:
        address = free_address()
        options = [
            "--coordinator",
            address,
            "--set=stop.generations=1",
            "--wait",
            "--key=job",
        ]
        job = self.start("job", BINARY, "submit", ENDLESS, *options)
        with self.assertRaises(subprocess.TimeoutExpired):
            job.wait(1)
        late = [
            "--listen",
            address,
            "--http=127.0.0.1:0",
            "--store=second",
            "--threads=1",
        ]
        self.start("late", BINARY, "serve", *late)
        self.assertEqual(job.wait(60), 0)

    def test_series_do_not_pile_up_as_runs_come_and_go(self) -> None:
        def series_after(runs: int) -> int:
            for _ in range(runs):
                self.archipel("submit", ENDLESS, "--set=stop.generations=1", "--wait")
            return len(samples(self.metrics()))

        self.start_worker()
        self.assertEqual(series_after(25), series_after(5))

    def test_every_line_of_a_json_log_is_json(self) -> None:
        worker = self.start_worker()
        self.archipel("submit", ENDLESS, "--set=stop.generations=2", "--wait")
        for log, process in [("worker", worker), ("serve", self.serve)]:
            process.terminate()
            self.assertEqual(process.wait(10), 0)
            text = (self.folder / log).read_text()
            self.assertNotIn(TOKEN, text)
            self.assertTrue(text)
            for line in text.splitlines():
                self.assertLessEqual({"timestamp", "level"}, json.loads(line).keys())

    def test_the_python_client_runs_as_its_header_says(self) -> None:
        for name in ["proto", "examples"]:
            (self.folder / name).symlink_to(ROOT / name)
        header = (ROOT / "examples/client/submit.py").read_text().split('"""')[1]
        commands = re.split(r"pip install .*\n", header)[1]
        self.start_worker()
        environment = ENVIRONMENT | {"ARCHIPEL_COORDINATOR": self.grpc}
        result = json.loads(
            run("sh", "-ec", commands, cwd=self.folder, env=environment)
        )
        briefly = "--set=evaluation.validation_episodes=20"
        expected = local_result(ROOT / "examples/tetris.toml", 10, briefly)
        self.assertEqual(outcome(result), outcome(expected))


if __name__ == "__main__":
    unittest.main(verbosity=2)
