import random
import re
import shutil

import pytest
from playwright.sync_api import expect

import harness_rpc
from benchmarks.chromium import await_step
from harness_rpc.viewer import steps
from tests.viewer.toy import MARKUP, REJECTED_AT, STEPS

GREY = """image => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(image, 0, 0);
  return pen.getImageData(0, 0, 1, 1).data[0];
}"""


def launch(kind):
    return harness_rpc.launch(factory="tests.viewer.toy:Toy", options={"kind": kind})


def test_a_link_opens_its_step_with_the_image_that_the_command_met(page, visit, run):
    visit(run, "#/win/seed-0/13")
    await_step(page, 13)
    assert page.locator("figure img").evaluate(GREY) == 13
    expect(page.locator("kbd.held")).to_have_text("w")
    expect(page.locator(".commands [aria-current]")).to_contain_text("w  dx +13")
    expect(page.locator(".values")).to_contain_text(f"big{2**63 - 1}oddNaN")


def test_keys_scrubber_and_playback_move_through_the_steps(page, visit, run):
    url = visit(run, "#/win/seed-0")
    await_step(page, 0)
    for key, step in [("Shift+ArrowRight", 10), ("ArrowLeft", 9), ("End", STEPS), ("Home", 0)]:
        page.keyboard.press(key)
        await_step(page, step)
    page.get_by_role("slider", name="Step").fill("17")
    expect(page).to_have_url(f"{url}#/win/seed-0/17")
    page.get_by_role("button", name="Copy the link").click()
    expect(page.locator("#notice")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == page.url
    page.keyboard.press("Space")
    await_step(page, STEPS)
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_rejections_are_marked_and_give_their_reasons(page, visit, run):
    visit(run, "#/win/seed-0")
    expect(page.locator(".marks i")).to_have_count(len(REJECTED_AT))
    for key, step in [("r", 7), ("r", 21), ("Shift+R", 7)]:
        page.keyboard.press(key)
        await_step(page, step)
    expect(page.locator(".rejection")).to_contain_text("900 px")
    expect(page.locator(".alarm")).to_have_text("Rejected: keys, turn")


def test_the_command_on_which_a_worker_failed_is_shown(page, visit, run):
    visit(run, "#/crash/seed-0/3")
    page.get_by_role("tab", name="Step").click()
    expect(page.locator(".rejection")).to_contain_text("The worker failed on dx +3")


def test_the_slowest_tick_links_to_its_step(page, visit, run):
    slowest = max(harness_rpc.open_record(run / "win/seed-0"), key=lambda step: step.tick_seconds)
    visit(run / "win/seed-0")
    page.get_by_role("tab", name="Timing").click()
    page.locator(".slowest a").first.click()
    await_step(page, slowest.step)


def test_the_text_of_agents_and_workers_stays_text(page, visit, run):
    visit(run, "#/raise/seed-0")
    for tab in ("Step", "Outcome", "Files"):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator(".panel")).to_contain_text(MARKUP)
        assert not page.locator("#planted").count()
    expect(page.locator(".instruction")).to_contain_text(MARKUP)
    page.locator(".crumb a").click()
    expect(page.locator(".cause").first).to_contain_text(MARKUP)
    assert not page.locator("#planted").count()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_nothing_is_wider_than_a_phone(page, visit, run, scheme):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme=scheme)
    url = visit(run)
    for place, sign in [("#/", ".cell"), (f"#/raise/seed-{2**63 - 1}", "figure img")]:
        page.goto(url + place)
        page.wait_for_selector(sign)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    red = page.evaluate("getComputedStyle(document.body).backgroundColor").split("(")[1]
    assert (int(red.split(",")[0]) < 128) == (scheme == "dark")


def test_points_and_elements_are_drawn_where_they_were(page, visit, tmp_path):
    with launch("desktop") as worker:
        env = worker.reset(record=tmp_path)
        env.tick({"type": "click", "x": 200, "y": 40})
        env.tick({"type": "click", "x": 10, "y": 20, "window": "w1"})
        env.elements()
        env.ticks([{"type": "act", "element": "e1"}] * 2)
        worker.outcome()
    visit(tmp_path / "episode.mcap")
    for step, (x, y) in enumerate([(200, 40), (110, 70), (70, 35)]):
        await_step(page, step)
        box, figure = (page.locator(each).bounding_box() for each in (".ran", "figure"))
        scale = figure["width"] / 320
        assert (box["x"] + box["width"] / 2 - figure["x"]) / scale == pytest.approx(x, abs=1)
        assert (box["y"] + box["height"] / 2 - figure["y"]) / scale == pytest.approx(y, abs=1)
        page.keyboard.press("ArrowRight")
    await_step(page, 3)  # the element may have moved since it was listed
    expect(page.locator(".words")).to_have_text(re.compile('act e1 click on link "<img'))
    assert not page.locator(".ran *").count()


def test_a_damaged_record_leaves_the_outcome_and_the_logs(page, visit, run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / "win/seed-0/episode.mcap").write_bytes(b"no record at all")
    visit(copy, "#/win/seed-0")
    expect(page.locator(".note")).to_contain_text("win/seed-0/episode.mcap can't be read")
    expect(page.get_by_role("tab")).to_have_text(["Outcome", "Files"])


def test_the_search_for_a_rejection_agrees_with_reading_every_attempt(tmp_path):
    chance = random.Random(0)
    with launch("game") as worker:
        for number, share in enumerate([0, 0.1, 0.5, 0.9]):
            env = worker.reset(record=(file := tmp_path / f"{number}.mcap"))
            for _ in range(60):
                env.tick({"dx": 900 * (chance.random() < share)})
            worker.outcome()
            record = harness_rpc.open_record(file)
            rejected = {each.step for each in record.attempts if not each.executed}
            assert steps.describe(record)["marks"] == sorted(rejected)
            for step in range(len(record.steps) + 1):
                before = max((each for each in rejected if each < step), default=None)
                assert steps.find_rejection(record, step, forward=False) == before
