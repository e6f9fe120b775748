"""The kinds `desktop` and `browser`."""

from harness_rpc.kinds.base import Kind
from harness_rpc.kinds.screen_calls import ELEMENTS, PAGE_TEXT, WINDOWS
from harness_rpc.kinds.screen_shield import BrowserShield, DesktopShield
from harness_rpc.kinds.values import or_malformed

DESKTOP = Kind(
    "desktop",
    live=True,
    pack=or_malformed(DesktopShield.commands.pack),
    unpack=DesktopShield.commands.unpack,
    shield=DesktopShield,
    calls={"windows": WINDOWS, "elements": ELEMENTS},
)
BROWSER = Kind(
    "browser",
    live=True,
    pack=or_malformed(BrowserShield.commands.pack),
    unpack=BrowserShield.commands.unpack,
    shield=BrowserShield,
    calls={**DESKTOP.calls, "page_text": PAGE_TEXT},
)
