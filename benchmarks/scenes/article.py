"""A long illustrated article in Chromium. Its prose is Python's own reference manual."""

import contextlib
import html
import io
import re
import shutil
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import skimage.data
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.scenes import takes

PHOTOS = ("coffee", "chelsea", "rocket", "astronaut", "hubble_deep_field")

STYLE = """
body { margin: 0; font: 16px/1.6 sans-serif; color: #202428; background: #fafaf8 }
header { position: fixed; inset: 0 0 auto; height: 56px; padding: 0 32px; display: flex; gap: 28px;
  align-items: center; color: white; background: linear-gradient(90deg, #17324d, #2b6a8f);
  box-shadow: 0 2px 8px #0006 }
header input { margin-left: auto; padding: 6px 12px; border: 0; border-radius: 16px }
.columns { display: flex; gap: 40px; max-width: 1120px; margin: 72px auto; padding: 0 24px }
main { flex: 1 } aside { width: 240px; font-size: 14px }
h2 { border-bottom: 1px solid #ccd; font-family: serif } a { color: #1a62b0 }
main img { float: right; width: 300px; margin: 4px 0 12px 20px; border-radius: 6px }
.card { margin: 20px 0; padding: 12px; background: white; border-radius: 8px;
  box-shadow: 0 1px 4px #0003 }
.card img { width: 64px; height: 64px; object-fit: cover; float: left; margin-right: 10px }
"""


def paragraphs(topic: str) -> list[str]:
    return [
        " ".join(block.split())
        for block in topics[topic].split("\n\n")
        if len(block) > 150 and block[0].isalpha()
    ]


def write(folder: Path) -> Path:
    for photo in PHOTOS:
        Image.fromarray(getattr(skimage.data, photo)()).save(folder / f"{photo}.jpg", quality=85)
    sections, cards = [], []
    long_topics = [topic for topic in sorted(topics) if len(paragraphs(topic)) >= 4]
    for topic, photo in zip(long_topics, cycle(PHOTOS)):
        title = html.escape(topics[topic].splitlines()[0])
        texts = [html.escape(text, quote=False) for text in paragraphs(topic)[:4]]
        body = re.sub(r'"(\S+?)"', r"<a href=#>\1</a>", "<p>".join(texts))
        sections.append(f"<h2>{title}</h2><img src={photo}.jpg><p>{body}")
        cards.append(f"<div class=card><img src={photo}.jpg><b>{title}</b> {texts[1][:180]}…</div>")
    page = folder / "article.html"
    page.write_text(
        f"<!doctype html><meta charset=utf-8><title>Language notes</title><style>{STYLE}</style>"
        "<header><b>Language notes</b><span>Guides</span><span>Reference</span><span>News</span>"
        "<input placeholder=Search></header>"
        f"<div class=columns><main>{''.join(sections)}</main><aside>{''.join(cards)}</aside></div>",
        encoding="utf-8",
    )
    return page


@contextlib.contextmanager
def opened(launch: dict, **context: object) -> Iterator[Page]:
    """The article in the system's Chromium; the arguments are Playwright's."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            ignore_default_args=["--hide-scrollbars"],
            **launch,
        )
        page = browser.new_page(**context)
        page.goto(write(Path.cwd()).as_uri())
        yield page


def scroll() -> Iterator[np.ndarray]:
    take = takes.current()
    with opened({}, viewport={"width": 1280, "height": 720}) as page:
        for stride in [take.article_start, *islice(cycle(take.strides), 47)]:
            page.evaluate("stride => scrollBy(0, stride)", stride)
            yield np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
