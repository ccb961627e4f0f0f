"""Learning curves, on the dashboard and in a report."""

from lab import Lab
from playwright.sync_api import Page, expect

PROGRAM = """
import json, sys
for request in map(json.loads, sys.stdin):
    curve, thresholds = [], request.get("stop_if_worse", {})
    for step in range(1, 301):
        loss = 0.1 + (request["parameters"]["x"] - 1) ** 2 + 30 / step
        curve.append(float("nan") if step == 3 else loss)
        if loss > thresholds.get(str(step), loss):
            break
    reply = {"score": loss, "curve": curve, "pruned": step < 300}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
"""
SPEC = """
problem = { kind = "command", command = ["python3", "train.py"], parameters.x = { min = -5, max = 5 } }
islands = [{ algorithm = "ga", population = 10 }]
evaluation.prune = true
stop.generations = 6
"""


def test_each_curve_is_drawn_and_the_pruned_ones_end_early(
    lab: Lab, page: Page
) -> None:
    lab.write("train.py", PROGRAM)
    lab.json("run", lab.write("train.toml", SPEC))
    rows = lab.json("export", "1", "--table=evaluations")
    pruned = sum(row["pruned"] for row in rows)
    lab.json("report", "1", "--out=r.html")
    for address in lab.address_of("r.html"), f"{lab.serve()}/runs/1/analysis":
        page.goto(address)
        figure = page.get_by_role("figure", name="Learning curves")
        expect(figure.locator(".line")).to_have_count(len(rows))
        expect(figure.locator(".pruned")).to_have_count(pruned)
        short, whole = (
            figure.locator(kind).first.evaluate("path => path.getBBox().width")
            for kind in (".pruned", ".best")
        )
        assert 0 < short < whole / 2

        page.get_by_label("State").select_option("pruned")
        expect(page.locator(".evaluations tbody tr")).to_have_count(min(25, pruned))
