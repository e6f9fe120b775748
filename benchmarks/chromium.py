"""A Chromium for the viewer's page, with the browser worker's flags: it reaches only loopback."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

from harness_workers.browser.chromium import FLAGS, find_chromium


@contextmanager
def open_chromium() -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)) as browser,
    ):
        yield browser


def await_step(page: Page, step: int) -> None:
    """Returns when the viewer shows that step's image."""
    page.wait_for_selector(f'.stage[data-step="{step}"]')
