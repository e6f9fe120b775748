"""The command `upload`: gives the episode's files to a file input, or to the open chooser."""

import asyncio
import time

from harness_rpc import suggest
from harness_workers.browser.acts import CommandRejected, check_action, click_element, inspect
from harness_workers.browser.inputs import Command
from harness_workers.browser.pickers import FileChooser
from harness_workers.browser.session import BrowserSession

_CHOOSER_SECONDS, _POLL_SECONDS = 1.0, 0.02


async def check_upload(session: BrowserSession, command: Command) -> None:
    """Raises CommandRejected if the files are unknown or have nowhere to go. Changes nothing."""
    names, known = command["files"], session.files.names
    for name in names:
        if name not in known:
            remedy = suggest(name, known) if known else "this episode has none"
            raise CommandRejected("files", name, known, f"there is no file {name!r}; {remedy}")
    if element := command.get("element"):
        _, facts = await inspect(session, command)
        check_action(element, facts, "click")
        multiple = facts["multiple"] or "upload" not in facts["actions"]
    elif isinstance(chooser := session.overlay, FileChooser):
        multiple = chooser.multiple
    else:
        message = "no file chooser is open; name the file input, or the button that opens one"
        raise CommandRejected("element", None, "an element", message)
    if len(names) > 1 and not multiple:
        raise CommandRejected("files", len(names), 1, "this input takes one file")


async def upload(session: BrowserSession, command: Command) -> None:
    names = command["files"]
    if element := command.get("element"):
        session.popup = None
        try:
            document, facts = await inspect(session, command)
        except CommandRejected as gone:
            session.notify(gone.reason()["message"])
            return
        if "upload" in facts["actions"]:
            field = await document.object_of(element)
            await session.files.upload(document.tab, names, objectId=field)
            return
        await click_element(session, document, element)
        await _wait_for_chooser(session)
    if not isinstance(chooser := session.overlay, FileChooser):
        session.notify("nothing was uploaded: no file chooser opened")
    elif len(names) > 1 and not chooser.multiple:
        session.notify("nothing was uploaded: the chooser takes one file")
    else:
        session.notices = []
        await chooser.open(names)


async def _wait_for_chooser(session: BrowserSession) -> None:
    deadline = time.monotonic() + _CHOOSER_SECONDS
    await session.refresh()
    while session.overlay is None and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
        await session.refresh()
