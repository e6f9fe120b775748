"""Skills for a browser."""

from collections.abc import Sequence
from typing import Any

from harness_rpc.client import TickResult
from harness_rpc.kinds.browser.calls import DEFAULT_CHARS
from harness_rpc.skills.base import has_call, tool
from harness_rpc.skills.elements import Element
from harness_rpc.skills.screens import Screen, has_feature


class Browser(Screen):
    """The skills of a `Screen`, and reading, navigating, uploading and answering dialogs."""

    kinds = ("browser",)
    _whole_page = True

    @tool(reads=True, when=has_call("page_text"))
    def read_page(self, offset: int = 0, limit: int = DEFAULT_CHARS) -> dict[str, Any]:
        """Read the page's address, title, visible text and links; from `offset` in a long one."""
        page: dict[str, Any] = self.env.page_text(offset=offset, limit=limit)
        return page

    @tool()
    def navigate(self, url: str) -> TickResult:
        """Open an http or https address in this tab."""
        return self.send("navigate", url=url)

    @tool()
    def back(self) -> TickResult:
        """Go back one page."""
        return self.send("back")

    @tool()
    def forward(self) -> TickResult:
        """Go forward one page."""
        return self.send("forward")

    @tool()
    def answer_dialog(self, accept: bool = True, text: str | None = None) -> TickResult:
        """Accept or dismiss an alert, a question or a prompt, which takes `text`."""
        return self.send("dialog", action="accept" if accept else "dismiss", text=text)

    @tool(when=has_feature("upload"))
    def upload(self, files: Sequence[str], target: str | Element | None = None) -> TickResult:
        """Give files of the task to a file input, by its id or label, or to the open chooser."""
        element = None if target is None else self._id(target, None, "upload")
        names = [files] if isinstance(files, str) else list(files)
        return self.send("upload", element=element, files=names)
