"""The chart and the plain manifests, on the real control plane and kubelet of cluster.sh."""

import base64
import json
import os
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import images
import kube
from support import (
    BINARY,
    CHART,
    ENDLESS,
    HERE,
    ROOT,
    Client,
    Failed,
    local_result,
    outcome,
    run,
    samples,
    temporary_folder,
    until,
)


class Kubernetes(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        if os.environ.get("KUBECONFIG") != str(kube.STATE / "kubeconfig"):
            raise RuntimeError("run this file as a script: it makes its own cluster")
        ctr = ["ctr", "--namespace=k8s.io", "images"]
        run(*ctr, "import", os.environ["TEST_SAVED_IMAGES"])
        run(*ctr, "tag", os.environ["TEST_IMAGE"], "docker.io/library/archipel:0.2.0")

    @contextmanager
    def restricted(self, namespace: str) -> Iterator[None]:
        """A namespace that admits only `restricted` pods, with a volume for the coordinator."""
        self.namespace, self.tls = namespace, list[str]()
        self.host = f"archipel.{namespace}.svc"
        self.client = Client(self.archipel)
        levels = {
            f"pod-security.kubernetes.io/{m}": "restricted" for m in ["enforce", "warn"]
        }
        kube.apply("v1", "Namespace", namespace, labels=levels)
        kube.add_volume(namespace, "store-archipel-coordinator-0")
        try:
            yield
        except BaseException:
            print(self.kubectl("get", "all,events"), file=sys.stderr)
            logs = ["--selector=app.kubernetes.io/name", "--prefix", "--ignore-errors"]
            subprocess.run(
                ["kubectl", "-n", namespace, "logs", *logs], check=False, timeout=30
            )
            raise
        finally:
            # Frees the node's CPUs for the next test's requests.
            self.kubectl(
                "delete", "hpa,jobs,deployments,statefulsets", "--all", "--wait=false"
            )

    def kubectl(self, *arguments: str | Path, **options: Any) -> str:
        return run("kubectl", "--namespace", self.namespace, *arguments, **options)

    def helm(self, *values: str) -> None:
        where = ["--namespace", self.namespace, "archipel", str(CHART)]
        # Small enough to fit any node, and to keep the search short enough to repeat here.
        small = (
            "workers.resources.limits.cpu=100m,coordinator.resources.requests.cpu=100m"
        )
        run("helm", "upgrade", "--install", *where, "--set", small, *values)

    def tokens(self) -> dict[str, str]:
        data = json.loads(self.kubectl("get", "secret", "archipel-tokens", "-ojson"))[
            "data"
        ]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def archipel(self, *arguments: str | Path) -> str:
        address = f"{'https' if self.tls else 'http'}://{self.host}:7470"
        environment = os.environ | {"ARCHIPEL_TOKEN": self.token}
        return run(
            BINARY, *arguments, "--coordinator", address, *self.tls, env=environment
        )

    def pods(self, component: str) -> list[str]:
        selector = f"--selector=app.kubernetes.io/component={component}"
        return self.kubectl(
            "get", "pods", selector, "-ojsonpath={..metadata.name}"
        ).split()

    def await_new_workers(self, count: int, gone: list[str]) -> list[str]:
        def replaced() -> list[str]:
            pods = self.pods("worker")
            return pods if len(pods) == count and not set(pods) & set(gone) else []

        workers = until(f"{count} workers, without {gone}", replaced)
        self.client.await_workers(workers)
        return workers

    def playing_workers(self) -> int:
        return sum(worker["episodes"] > 0 for worker in self.client.ask("workers"))

    def job_result(self) -> Any:
        self.kubectl(
            "wait", "jobs", "--all", "--for=condition=Complete", "--timeout=80s"
        )
        done = self.kubectl(
            "get", "pods", "--field-selector=status.phase=Succeeded", "-oname"
        )
        (pod,) = [name for name in done.split() if "-job-" in name]
        # A pod's log mixes both streams. The result is the only document with a digest.
        log, decoder = self.kubectl("logs", pod), json.JSONDecoder()
        while log := log.lstrip():
            document, end = decoder.raw_decode(log)
            if "digest" in document:
                return document
            log = log[end:]
        self.fail("the Job printed no result")

    def add_certificate(self) -> None:
        folder = temporary_folder(self)
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        run(*f"{new} -subj /CN=ca -keyout ca.key -out ca.crt".split(), cwd=folder)
        leaf = (
            f"-addext subjectAltName=DNS:{self.host} -addext basicConstraints=CA:FALSE"
        )
        signed = (
            "-CA ca.crt -CAkey ca.key -subj /CN=archipel -keyout tls.key -out tls.crt"
        )
        run(*f"{new} {leaf} {signed}".split(), cwd=folder)
        files = [
            f"--from-file={folder / name}" for name in ["tls.crt", "tls.key", "ca.crt"]
        ]
        self.kubectl("create", "secret", "generic", "tls", *files)
        self.tls = [f"--tls-ca={folder / 'ca.crt'}"]

    def test_a_search_outlives_evictions_and_an_upgrade(self) -> None:
        with self.restricted("faults"):
            self.add_certificate()
            self.helm("--set=tls.existingSecret=tls", f"--set-file=job.spec={ENDLESS}")
            tokens, client = self.tokens(), self.client
            self.token = tokens["token"]
            (submitted,) = until("the Job's run", lambda: client.ask("list"))
            workers = self.await_new_workers(2, gone=[])

            with self.assertRaisesRegex(Failed, 'violates PodSecurity "restricted'):
                self.kubectl("run", "careless", "--image=archipel:0.2.0")

            self.kubectl("delete", "pod", workers[0], *self.pods("job"), "--wait=false")
            workers = self.await_new_workers(2, gone=workers[:1])

            self.kubectl("delete", "pod", "archipel-coordinator-0", "--now")
            client.await_workers(workers)
            client.await_progress(submitted["run"])

            # Replaces the coordinator and the workers.
            rolled = "coordinator.podAnnotations.release=two,workers.podAnnotations.release=two"
            self.helm("--reuse-values", "--set", rolled)
            self.kubectl("rollout", "status", "statefulset", "--timeout=80s")
            self.await_new_workers(2, gone=workers)
            self.assertEqual(self.tokens(), tokens)
            self.assertNotEqual(tokens["token"], tokens["worker-token"])

            last = client.stop_soon(submitted["run"])
            self.assertEqual(
                outcome(self.job_result()), outcome(local_result(ENDLESS, last))
            )
            self.assertEqual(
                len(client.ask("list")), 1, "the Job's second pod made a run"
            )

            run("helm", "uninstall", "--namespace", self.namespace, "archipel")
            self.assertIn(
                "Bound", self.kubectl("get", "pvc"), "the store must outlive it"
            )

    def test_workers_with_an_own_evaluator_scale_from_zero_and_back(self) -> None:
        def metric(name: str) -> float:
            headers = {"Authorization": f"Bearer {self.token}"}
            request = urllib.request.Request(
                f"http://{self.host}:7471/metrics", None, headers
            )
            with urllib.request.urlopen(request, timeout=3) as page:
                return samples(page.read().decode())[name]

        def await_no_workers() -> None:
            get = [
                "get",
                "deployment",
                "archipel-worker",
                "-ojsonpath={.spec.replicas}",
            ]
            until("no replicas", lambda: self.kubectl(*get) == "0")
            until("no workers", lambda: not self.pods("worker"))

        with self.restricted("scaling"):
            spec, image = "/opt/evaluator/bowl.toml", os.environ["TEST_EVALUATOR_IMAGE"]
            scaling = "autoscaling.kind=hpa,autoscaling.maxReplicas=3,autoscaling.scaleDownSeconds=6"
            self.helm(
                "--set",
                scaling,
                f"--set=workers.image={image},workers.offers={{{spec}}}",
            )
            self.token = self.tokens()["token"]
            self.enterContext(kube.metrics_adapter("archipel", metric))
            await_no_workers()

            self.helm("--reuse-values", f"--set=job.path={spec},job.set={{seed=3}}")
            # The autoscaler may replace pods meanwhile, so their names tell nothing.
            until("3 workers that play", lambda: self.playing_workers() == 3)
            (submitted,) = self.client.ask("list")
            last = self.client.stop_soon(submitted["run"])
            result = self.job_result()
            await_no_workers()
            expected = local_result(HERE / "evaluator/bowl.toml", last)
            self.assertEqual(outcome(result), outcome(expected))

    def test_the_plain_manifests_run_a_search_on_spot_nodes(self) -> None:
        with self.restricted("archipel"):
            self.token = "a-token-for-the-operator"
            keys = [
                f"--from-literal=token={self.token}",
                "--from-literal=worker-token=for-workers-only",
            ]
            self.kubectl("create", "secret", "generic", "archipel-tokens", *keys)
            manifests = ROOT / "deploy/kubernetes.yaml"
            self.kubectl("apply", "--warnings-as-errors", "-f", manifests)
            self.kubectl("scale", "deployment", "archipel-worker", "--replicas=0")
            self.kubectl("rollout", "status", "statefulset", "--timeout=80s")
            until("no workers", lambda: not self.pods("worker"))

            run("kubectl", "taint", "node", "node", "spot=true:NoSchedule")
            self.addCleanup(run, "kubectl", "taint", "node", "node", "spot-")
            self.kubectl("scale", "deployment", "archipel-worker", "--replicas=1")
            (worker,) = until("a worker", lambda: self.client.ask("workers"))
            self.assertEqual(worker["threads"], 1, "its limit is one CPU")
            result = self.client.ask(
                "submit", ENDLESS, "--set=stop.generations=10", "--wait"
            )
            self.assertEqual(outcome(result), outcome(local_result(ENDLESS, 10)))

    @unittest.skipUnless(
        "TEST_CRDS" in os.environ, "TEST_CRDS names no folder of definitions"
    )
    def test_keda_and_the_prometheus_operator_admit_their_objects(self) -> None:
        with self.restricted("operators"):
            run("kubectl", "create", "-f", os.environ["TEST_CRDS"])
            run("kubectl", "wait", "crds", "--all", "--for=condition=Established")
            self.helm("--set=serviceMonitor.enabled=true,tls.existingSecret=tls")
            kinds = "scaledobjects,triggerauthentications,servicemonitors"
            self.assertEqual(len(self.kubectl("get", kinds, "-oname").split()), 3)
            manifest = run(
                "helm", "get", "manifest", "--namespace=operators", "archipel"
            )
            strictly = ["--dry-run=server", "--validate=strict"]
            self.kubectl("apply", *strictly, "-f-", input=manifest)


def main() -> int:
    """Builds the images while Docker is in reach, and runs this file again in a new cluster."""
    with (
        images.base() as base,
        images.archipel(base) as image,
        images.evaluator(base, image) as evaluator,
        tempfile.NamedTemporaryFile() as saved,
    ):
        run("docker", "save", "--output", saved.name, image, evaluator)
        environment = os.environ | {
            "TEST_IMAGE": image,
            "TEST_EVALUATOR_IMAGE": evaluator,
            "TEST_SAVED_IMAGES": saved.name,
        }
        command = [
            str(HERE / "cluster.sh"),
            "timeout",
            "600",
            sys.executable,
            *sys.argv,
        ]
        return subprocess.run(command, env=environment, check=False).returncode


if __name__ == "__main__":
    if "TEST_SAVED_IMAGES" in os.environ:
        unittest.main(verbosity=2)
    sys.exit(main())
