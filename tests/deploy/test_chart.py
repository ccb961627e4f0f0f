"""What the chart renders, and the values that it refuses."""

import re
import tomllib
import unittest

from support import CHART, ROOT, Failed, run


def render(*values: str, release: str = "archipel") -> str:
    return run("helm", "template", release, CHART, *values)


class Chart(unittest.TestCase):
    def test_helm_lints_it(self) -> None:
        self.assertIn("0 chart(s) failed", run("helm", "lint", "--strict", CHART))

    def test_the_plain_manifests_are_the_chart(self) -> None:
        committed = (ROOT / "deploy/kubernetes.yaml").read_text()
        fix = "run deploy/manifests.sh >deploy/kubernetes.yaml"
        self.assertEqual(run(ROOT / "deploy/manifests.sh"), committed, fix)
        self.assertNotIn("kind: Secret", committed)

    def test_every_file_names_this_release(self) -> None:
        manifest = tomllib.loads((ROOT / "Cargo.toml").read_text())
        files = [*(ROOT / "deploy").glob("*.*"), ROOT / "deploy/Dockerfile"]
        named = {
            v for f in files for v in re.findall(r"archipel:(\d[\d.]*)", f.read_text())
        }
        self.assertEqual(named, {manifest["workspace"]["package"]["version"]})

    def test_bad_values_are_refused_by_name(self) -> None:
        for values, complaint in [
            ("workers.replica=3", "replica"),
            ("workers.replicas=-1", "workers/replicas"),
            ("workers.resources.limits.cpu=lots", "limits/cpu"),
            ("workers.resources.limits.cpu=null", "cpu"),
            ("workers.offers={relative.toml}", "workers/offers"),
            ("autoscaling.kind=vpa", "autoscaling/kind"),
            ("autoscaling.minReplicas=30", "autoscaling.maxReplicas"),
            ("job.spec=text,job.path=/spec.toml", "job.path"),
        ]:
            with self.subTest(values), self.assertRaises(Failed) as refusal:
                render("--set", values)
            self.assertIn(complaint, str(refusal.exception).split("\n", 1)[1])

    def test_keda_takes_over_where_the_cluster_has_it(self) -> None:
        self.assertNotIn("ScaledObject", render())
        self.assertIn("replicas: 2", render())
        with_keda = render("--api-versions=keda.sh/v1alpha1")
        self.assertIn("minReplicaCount: 0", with_keda)
        self.assertNotIn("replicas: 2", with_keda)

    def test_the_scaling_target_is_a_workers_threads(self) -> None:
        for limit, threads in [("100m", 1), ("1.5", 1), ("2500m", 2), ("16", 16)]:
            values = f"--set=autoscaling.kind=keda,workers.resources.limits.cpu={limit}"
            self.assertIn(f'targetValue: "{threads}"', render(values))

    def test_no_readers_closes_the_dashboard(self) -> None:
        only = "--show-only=templates/network-policy.yaml"
        self.assertIn("7471", render(only))
        self.assertNotIn("7471", render(only, "--set-json=networkPolicy.readers=[]"))

    def test_a_new_image_makes_a_new_job_for_the_same_run(self) -> None:
        def job(*values: str) -> list[str]:
            text = render("--set=job.spec=text", *values)
            return re.findall(r"(?:archipel-job-|--key=)(\S+)", text)

        name, key = job()
        self.assertEqual(job("--set=workers.replicas=9"), [name, key])
        new_name, same_key = job("--set=image.tag=next")
        self.assertNotEqual(new_name, name)
        self.assertEqual(same_key, key)
        self.assertNotEqual(job("--set=job.set={seed=2}")[1], key)

    def test_the_longest_release_name_still_fits(self) -> None:
        text = render("--set=job.spec=text", release="r" * 53)
        (stateful_set,) = set(re.findall(r"name: (r+\S*-coordinator)", text))
        # Its pods carry the name and a revision of 11 characters in one label.
        self.assertLessEqual(len(stateful_set) + 11, 63)


if __name__ == "__main__":
    unittest.main(verbosity=2)
