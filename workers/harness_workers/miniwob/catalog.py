"""MiniWoB's pages, and the groups into which they fall."""

from fnmatch import fnmatchcase
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from harness_rpc import ConfigError, suggest
from harness_workers.browser import require

GROUPS = {
    "all": "*",
    "clicking": "click-* focus-* ascending-numbers button-delay grid-coordinate hover-shape "
    "navigate-tree number-checkboxes",
    "typing": "enter-* copy-paste* login-* terminal text-* unicode-test",
    "forms": "choose-* form-* multi-* use-* sign-agreement generate-number",
    "dragging": "drag-* highlight-* resize-textarea",
    "drawing": "bisect-angle circle-center draw-* find-midpoint right-angle",
    "reading": "count-* find-greatest find-word identify-shape odd-or-even read-* scroll-* "
    "simple-* visual-addition",
    "email": "email-*",
    "apps": "book-* buy-ticket daily-calendar order-food phone-book search-engine social-* stock-*",
    "games": "chase-circle guess-number hot-cold moving-items simon-says tic-tac-toe",
}


def html_folder() -> Path:
    """Found without importing the package, which would load Selenium and Gymnasium."""
    require("miniwob")
    spec = find_spec("miniwob")
    assert spec and spec.origin
    return Path(spec.origin).with_name("html")


@cache
def pages() -> list[str]:
    return sorted(file.stem for file in (html_folder() / "miniwob").glob("*.html"))


class MiniWoBHooks:
    """Expands a group's name or a pattern to the names of its pages."""

    def expand_tasks(self, tasks: list[str]) -> list[str]:
        expanded = []
        for task in tasks:
            patterns = GROUPS.get(task.lower(), task.lower()).split()
            found = [page for page in pages() if any(fnmatchcase(page, each) for each in patterns)]
            if not found:
                hint = suggest(task, [*GROUPS, *pages()])
                raise ConfigError(f"there is no task {task!r}; {hint}")
            expanded += found
        return expanded
