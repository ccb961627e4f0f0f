"""The live pages."""

import json
import re
import subprocess
import sys

from lab import ENDLESS, SMALL_TETRIS, Lab
from playwright.sync_api import Browser, Locator, Page, expect

MARKUP = "<img src=x onerror=alert(1)></script>"
SPHERE = '[problem]\nkind = "function"\n[stop]\ngenerations = 150\n'


def tile(page: Page, label: str) -> Locator:
    return page.locator(f".tile:has(.label:text-is('{label}')) strong")


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def extend(page: Page, key: str, value: str) -> None:
    page.get_by_text("Extend", exact=True).click()
    page.locator("select[name=key]").select_option(key)
    page.locator("input[name=value]").fill(value)
    press(page, "Apply and continue")


def test_a_run_is_followed_and_steered_to_its_replay(lab: Lab, page: Page) -> None:
    page.goto(lab.serve())
    expect(page.get_by_text("There is no run yet")).to_be_visible()
    lab.json("submit", lab.write("t.toml", SMALL_TETRIS), ENDLESS)
    page.get_by_role("link", name="1 tetris").click()
    expect(page.get_by_text("no worker is connected")).to_be_visible()

    lab.spawn("worker", "--threads=1")
    expect(tile(page, "Generations")).not_to_have_text("0")
    best = page.get_by_role("figure", name="Best by island")
    expect(best.locator(".curve")).to_have_count(3)
    expect(best.locator(".tag", has_text="dellacherie")).to_be_visible()
    expect(page.get_by_text(re.compile(r"Island \d \(\w+\) leads"))).to_be_visible()

    state = page.locator("h1 .state")
    for button, expected in [
        ("Pause", "paused"),
        ("Resume", "running"),
        ("Cancel", "cancelled"),
    ]:
        press(page, button)
        expect(state).to_have_text(expected)
        assert lab.json("status", "1")["state"] == expected
    last = lab.json("status", "1")["generations"] + 20
    extend(page, "stop.generations", str(last))
    expect(state).to_have_text("finished")
    expect(tile(page, "Generations")).to_have_text(f"{last:,}")

    winner = lab.json("status", "1")["best"]
    expect(page.locator(".origin")).to_contain_text(f"Island {winner['island']} ")
    names = page.locator(".parameters tbody td:first-child")
    expect(names).to_have_text(list(winner["parameters"]))
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="best.json").click()
    assert json.loads(download.value.path().read_text()) == winner["genome"]

    page.get_by_role("link", name="Replay").click()
    press(page, "Play")
    expect(page.get_by_role("slider")).not_to_have_value("0")
    page.get_by_role("link", name="Workers").click()
    expect(page.locator(".workers tbody tr")).to_contain_text(["of 1"])


def test_charts_change_their_axes_and_tell_their_values(lab: Lab, page: Page) -> None:
    address = lab.serve("--threads=1")
    result = lab.json("submit", lab.write("s.toml", SPHERE), "--wait")
    page.goto(f"{address}/runs/1")
    best = page.get_by_role("figure", name="Best by island")
    curve = best.locator(".curve").first

    expect(page.get_by_role("button", name="Log scale", pressed=True)).to_be_visible()
    logarithmic = curve.get_attribute("d") or ""
    press(page, "Log scale")
    expect(curve).not_to_have_attribute("d", logarithmic)

    box = best.bounding_box()
    assert box is not None
    for button, moment in [
        ("Generations", "Generation 150"),
        ("Steps", f"Step {result['steps']:,}"),
        ("Time", "Time "),
    ]:
        press(page, button)
        best.hover(position={"x": box["width"] - 2, "y": 100})
        expect(best.locator(".tip")).to_contain_text(moment)


def test_refreshes_keep_typing_and_a_refusal_is_explained(
    lab: Lab, page: Page, errors: list[str]
) -> None:
    address = lab.serve()
    lab.json("submit", lab.write("s.toml", SPHERE))
    page.goto(f"{address}/runs/1")
    page.get_by_text("Extend", exact=True).click()
    page.locator("input[name=value]").fill("soon")
    lab.json("pause", "1")
    expect(page.locator("h1 .state")).to_have_text("paused")
    expect(page.locator("input[name=value]")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("stop.generations=soon")
    assert len(errors) == 1 and "status of 400" in errors.pop()


def test_users_words_stay_text_and_fit_a_phone(lab: Lab, page: Page) -> None:
    evaluator = f"""
import json, sys
for line in sys.stdin:
    ask = json.loads(line)
    x = ask["parameters"]["x"]
    reply = {{"error": {MARKUP!r}}} if x > 0.6 else {{"score": x}}
    print(json.dumps({{"id": ask["id"], **reply}}), flush=True)
"""
    spec = f"""
name = "{MARKUP}"
[problem]
kind = "command"
name = "words"
command = ["{sys.executable}", "{lab.write("words.py", evaluator)}"]
goal = "maximize"
noisy = false
[problem.parameters]
x = {{ min = 0.0, max = 1.0 }}
pick = {{ choices = ["{MARKUP}", "{MARKUP}!"] }}
[[islands]]
algorithm = "ga"
population = 8
[stop]
generations = 4
"""
    address = lab.serve("--threads=1", "--offer", lab.write("w.toml", spec))
    lab.json("submit", "w.toml", "--wait")
    lab.json("report", "1", "--out=r.html")
    page.set_viewport_size({"width": 360, "height": 740})
    of_the_run = ["h1", ".parameters", ".failure"]
    for url, places in [
        (address, [".runs"]),
        (f"{address}/runs/1", of_the_run),
        (lab.address_of("r.html"), of_the_run),
    ]:
        page.goto(url)
        for place in places:
            expect(page.locator(place).first).to_contain_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_worker_that_gets_no_work_says_why(lab: Lab, page: Page) -> None:
    spec = """
[problem]
kind = "command"
name = "elsewhere"
command = ["true"]
goal = "minimize"
[problem.parameters]
x = { min = 0.0, max = 1.0 }
"""
    page.goto(f"{lab.serve('--threads=1')}/workers")
    lab.json("submit", lab.write("e.toml", spec))
    reason = re.compile("No work from run 1: .*offer")
    expect(page.locator(".workers")).to_contain_text(reason)


def test_a_local_run_has_a_dashboard_until_it_ends(
    lab: Lab, page: Page, errors: list[str]
) -> None:
    options = [ENDLESS, "--threads=1", "--http=127.0.0.1:0"]
    spec = lab.write("t.toml", SMALL_TETRIS)
    run = lab.spawn("run", spec, *options, stderr=subprocess.PIPE)
    assert run.stderr is not None
    page.goto(run.stderr.readline().split()[-1])
    page.get_by_role("link", name="1 tetris").click()
    generations = tile(page, "Generations")
    expect(generations).not_to_have_text(generations.inner_text())
    run.kill()
    expect(page.get_by_role("status")).to_have_text("No connection")
    page.goto("about:blank")
    assert all("net::ERR_" in error for error in errors)
    errors.clear()


def test_the_token_is_the_password(lab: Lab, browser: Browser) -> None:
    token = "a-token-that-is-long-enough"
    lab.environment["ARCHIPEL_TOKEN"] = token
    address = lab.serve()
    lab.json("submit", lab.write("s.toml", SPHERE))
    for password, status in [(token + "?", 401), (token, 200)]:
        page = browser.new_page(http_credentials={"username": "", "password": password})
        response = page.goto(f"{address}/runs/1")
        assert response is not None and response.status == status
        if status == 200:
            press(page, "Pause")
            expect(page.locator("h1 .state")).to_have_text("paused")
        page.context.close()


def test_another_origin_can_only_link_to_a_run(lab: Lab, browser: Browser) -> None:
    run = f"{lab.serve()}/runs/1"
    lab.json("submit", lab.write("s.toml", SPHERE))
    form = f'<form method="post" action="{run}"><button name="order" value="cancel">Go'
    lab.write("other.html", f'<a href="{run}">Look</a>{form}</button></form>')
    page = browser.new_page()
    for name, status in [("Go", 403), ("Look", 200)]:
        page.goto(lab.address_of("other.html"))
        with page.expect_response(run) as response:
            page.get_by_text(name, exact=True).click()
        assert response.value.status == status
    page.context.close()
    assert lab.json("status", "1")["state"] == "running"
