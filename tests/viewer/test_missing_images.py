"""Steps at which the agent did not look, and whose images a run therefore did not keep."""

import io
from contextlib import chdir

from PIL import Image
from playwright.sync_api import expect

from benchmarks.chromium import await_step
from harness_rpc import open_record, runner, viewer

HINT = "harness view --draw starts the run's bench to draw each step"


def shade(page):
    source = page.locator("figure img").screenshot()
    return Image.open(io.BytesIO(source)).convert("RGB").getpixel((30, 80))[0]


def test_a_bench_of_ones_own_is_started_to_draw_them_only_with_draw(page, visit, project):
    with chdir(project):
        runner.run("toy", tasks=["unseen"], output="unseen", isolate=False)
        visit(project / "unseen", "#/unseen/seed-0/20")
        await_step(page, 20)
        expect(page.locator(".stage")).to_have_attribute(
            "data-note", f"The image of step 0; {HINT}"
        )
        assert shade(page) == 0
        visit(viewer.view(project / "unseen", draw=True), "#/unseen/seed-0/20")
        expect(page.locator(".stage")).to_have_attribute("data-note", "Drawn by a replay")
        assert shade(page) == 20


def test_a_built_in_bench_draws_them_unasked(page, visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "blind.py").write_text("def play(env): env.ticks([{'keys': ['w']}] * 400)")
    runner.run("fakegame", agent="blind:play", output="out", isolate=False)
    step = next(m.step for m in open_record("out/play/seed-0").moments if m.since_drawn)
    visit(tmp_path / "out", f"#/play/seed-0/{step}")
    expect(page.locator(".stage")).to_have_attribute("data-note", "Drawn by a replay")
    expect(page.locator("figure img")).to_have_js_property("naturalWidth", 1280)
