"""The certificate and the nginx block of docs/clusters.md, and the advice on lesser ones."""

import json
import re
import unittest
from pathlib import Path

from support import (
    BINARY,
    ENDLESS,
    Client,
    Failed,
    documented,
    free_address,
    replaced,
    run,
    start,
    temporary_folder,
    until,
)

# Its reports come to several MiB.
WIDE = """
problem = { kind = "function", dimensions = 2 }
islands = [{ algorithm = "ga", population = 5000 }]
stop = { generations = 25 }
"""
SLOW = """
islands = [{ algorithm = "ga", population = 4 }]
stop = { generations = 1 }
evaluation = { episodes = 1, validation_episodes = 2 }

[problem]
kind = "command"
name = "slow"
command = ["sh", "-c", "if [ -e slowly ]; then sleep 1; fi; echo {x}"]
mode = "once"
goal = "minimize"
noisy = true
parameters = { x = { min = 0.0, max = 1.0 } }
"""


class Cluster(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = temporary_folder(self)

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()

    def serve(self, *options: str) -> str:
        ports = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0"]
        start(self, self.folder / "serve", BINARY, "serve", "--json", *ports, *options)
        return str(
            json.loads(until("its port", lambda: self.read("serve.out")))["grpc"]
        )

    def archipel(self, *arguments: str | Path) -> str:
        return run(BINARY, *arguments, *self.dial, cwd=self.folder)

    def connect(self, address: str, *options: str) -> Client:
        self.dial = ["--coordinator", address, *options]
        return Client(self.archipel)

    def start_worker(self, *options: str) -> None:
        options = ("--threads=1", *self.dial, *options)
        start(self, self.folder / "worker", BINARY, "worker", *options)

    def await_advice(self) -> str:
        return until("advice", lambda: self.read("worker").partition("help:")[2])


class Certificates(Cluster):
    def serve_with(self, command: str, host: str) -> Client:
        run("sh", "-ec", command, cwd=self.folder)
        address = self.serve("--tls-cert=cert.pem", "--tls-key=key.pem")
        client = self.connect(address.replace("127.0.0.1", host), "--tls-ca=cert.pem")
        self.start_worker()
        return client

    def search(self, client: Client) -> None:
        result = client.ask("submit", ENDLESS, "--set=stop.generations=1", "--wait")
        self.assertEqual(result["state"], "finished")

    def test_the_documented_one_serves_a_name(self) -> None:
        command = replaced(documented("openssl req"), "head", "localhost")
        self.search(self.serve_with(command, "localhost"))

    def test_the_documented_one_serves_an_address(self) -> None:
        command = replaced(documented("openssl req"), "DNS:head", "IP:127.0.0.1")
        self.search(self.serve_with(command, "127.0.0.1"))

    def test_a_plain_one_is_refused_with_the_options_that_it_lacks(self) -> None:
        plain, options = documented("openssl req").split("\\\n")
        client = self.serve_with(replaced(plain, "head", "localhost"), "localhost")
        advice = replaced(options.strip(), "head", "HOST")
        with self.assertRaisesRegex(Failed, re.escape(advice)):
            client.ask("workers")
        self.assertIn(advice, self.await_advice())


class Nginx(Cluster):
    def setUp(self) -> None:
        super().setUp()
        self.token = f"--token-file={self.write('token', 'a-token')}"
        self.coordinator = self.serve(self.token)

    def proxy(self, without: str = "") -> Client:
        """The documented block, less one directive. Timeouts default to 3 s in place of 60 s."""
        address = free_address()
        block = replaced(documented("grpc_pass"), "127.0.0.1:7470", self.coordinator)
        block = replaced(block, "listen 7480", f"listen {address}")
        if without:
            block = replaced(block, without, f"# {without}")
        timeouts = ["client_body", "grpc_read", "grpc_send", "send"]
        folders = ["client_body", "fastcgi", "proxy", "scgi", "uwsgi"]
        settings = [f"{name}_timeout 3s;" for name in timeouts]
        settings += [f"{name}_temp_path temp;" for name in folders]
        self.write(
            "nginx.conf",
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
            f"http {{ access_log off; {' '.join(settings)}\n{block}}}",
        )
        where = ["-p", str(self.folder), "-e", "stderr", "-c", "nginx.conf"]
        start(self, self.folder / "nginx", "nginx", *where)
        client = self.connect(address, self.token)
        until("nginx", lambda: client.ask("list") == [])
        return client

    def large_submit(self) -> list[str | Path]:
        """Its request has over 1 MiB."""
        starts = "".join(
            f'[[start]]\nname = "{n}{"-" * 20}"\ngenome = {[n / 7000 + 1 / 3] * 1000}\n'
            for n in range(64)
        )
        spec = self.write("large.toml", replaced(WIDE, "= 2 ", "= 1000 ") + starts)
        return ["submit", spec, "--set=islands.0.population=64"]

    def validate_slowly(self, client: Client) -> None:
        """Takes 5 s, in which neither the client nor the worker hears anything."""
        spec = self.write("slow.toml", SLOW)
        self.start_worker(f"--offer={spec}")
        run_id = client.ask("submit", spec, "--wait")["run"]
        self.write("slowly", "")
        client.ask("validate", run_id, "--episodes=5")

    def test_the_documented_block_cuts_nothing(self) -> None:
        client = self.proxy()
        self.validate_slowly(client)
        client.ask("submit", self.write("wide.toml", WIDE), "--wait")
        self.assertNotIn("WARN", self.read("worker"))
        client.ask(*self.large_submit())
        self.assertEqual(self.read("nginx"), "")

    def test_the_default_size_cuts_a_worker_which_says_what_to_set(self) -> None:
        client = self.proxy(without="client_max_body_size 0")
        self.start_worker()
        client.ask("submit", self.write("wide.toml", WIDE), "--wait")
        self.assertIn("client_max_body_size 0", self.await_advice())
        self.assertIn("too large", self.read("nginx"))
        with self.assertRaisesRegex(Failed, "client_max_body_size 0"):
            client.ask(*self.large_submit())

    def test_a_short_timeout_cuts_a_worker_which_says_what_to_set(self) -> None:
        client = self.proxy(without="grpc_read_timeout 1d")
        with self.assertRaisesRegex(Failed, "archipel validate "):
            self.validate_slowly(client)
        self.assertIn("grpc_read_timeout 1d", self.await_advice())
        self.assertIn("timed out", self.read("nginx"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
