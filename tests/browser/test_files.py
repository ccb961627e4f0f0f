"""Reports and replays, opened from the disk."""

import pytest
from lab import SMALL_TETRIS, Lab
from playwright.sync_api import Page, expect

PICTURE = "document.querySelector('.stage canvas').toDataURL()"
SOME_REDRAWS = """async () => {
    for (let redraw = 0; redraw < 10; redraw++) await new Promise(requestAnimationFrame);
}"""


@pytest.mark.parametrize(
    "episode",
    [
        "tetris --genome=dellacherie --set=max_pieces=50",
        "rps --genome=beat-last",
        "pvz --genome=[]",
        "micromouse --genome=left-hand",
        "pincer --genome=article",
    ],
)
def test_a_replay_plays_pauses_and_seeks(lab: Lab, page: Page, episode: str) -> None:
    lab.json("replay", *episode.split(), "--out=r.html")
    page.goto(lab.address_of("r.html"))
    slider, first = page.get_by_role("slider"), page.evaluate(PICTURE)

    page.get_by_label("Speed").select_option("0.25")
    page.get_by_role("button", name="Play").click()
    expect(slider).not_to_have_value("0")
    page.get_by_role("button", name="Pause").click()
    paused_at = slider.input_value()
    page.get_by_label("Speed").select_option("16")
    page.evaluate(SOME_REDRAWS)
    assert slider.input_value() == paused_at

    slider.press("End")
    frames = lab.json("replay", *episode.split())["frames"]
    expect(slider).to_have_value(str(len(frames) - 1))
    expect(page.locator(".caption")).to_have_text("\n".join(frames[-1]["caption"]))
    assert page.evaluate(PICTURE) != first
    slider.press("Home")
    assert page.evaluate(PICTURE) == first


def test_a_report_compares_specs_and_needs_no_network(lab: Lab, page: Page) -> None:
    spec = lab.write("t.toml", SMALL_TETRIS)
    # Games that are cut short would get no verdict for that reason.
    run = "run", spec, "--repeat=2", "--set=problem.max_pieces=1e6"
    lab.json(*run)
    lab.json(*run, "--set=migration.topology=none")
    lab.json("report", "1", "2", "3", "4", "--out=r.html")
    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(lab.address_of("r.html"))

    expect(page.locator(".verdicts")).to_contain_text("Too few seeds")
    specs = page.locator(".results tbody tr")
    expect(specs).to_contain_text(['topology = "ring"', 'topology = "none"'])
    progress = page.get_by_role("figure", name="Progress")
    expect(progress.locator(".band")).to_have_count(2)
    progress.get_by_role("button", name="tetris (topology ring)").click()
    expect(progress.locator(".dimmed")).to_have_count(1)

    page.get_by_role("link", name="Replay").click()
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("slider")).not_to_have_value("0")
    assert requests == [lab.address_of("r.html")]
