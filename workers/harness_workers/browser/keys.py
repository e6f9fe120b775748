"""The protocol's names of keys, as Playwright knows them."""

from collections.abc import Iterable

_NAMED = """
    Space=space Enter=enter,return Tab=tab Escape=esc,escape Backspace=backspace Delete=delete,del
    Insert=insert Home=home End=end PageUp=pageup,pgup PageDown=pagedown,pgdn
    ArrowUp=up ArrowDown=down ArrowLeft=left ArrowRight=right
    Shift=shift,shiftleft ShiftRight=shiftright Control=ctrl,ctrlleft ControlRight=ctrlright
    Alt=alt,altleft,option,optionleft AltRight=altright,optionright
    Meta=win,winleft,command MetaRight=winright ContextMenu=apps
    CapsLock=capslock NumLock=numlock ScrollLock=scrolllock Pause=pause
    PrintScreen=print,printscreen,prntscrn,prtsc,prtscr
    NumpadAdd=add NumpadSubtract=subtract NumpadMultiply=multiply NumpadDivide=divide .=decimal
"""

PLAYWRIGHT_KEYS = {
    **{chr(code): chr(code) for code in range(32, 127)},
    "\t": "Tab",
    "\n": "Enter",
    "\r": "Enter",
    **{f"f{number}": f"F{number}" for number in range(1, 13)},
    # Playwright's keypad has Num Lock off, and would move the caret.
    **{f"num{digit}": str(digit) for digit in range(10)},
    **{
        name: key
        for key, names in (entry.split("=") for entry in _NAMED.split())
        for name in names.split(",")
    },
}


def shifted(key: str, down: Iterable[str]) -> str:
    """With Shift down, replaces a character by its key's code: Playwright shifts only the codes."""
    return _CODES.get(key, key) if any(each.startswith("Shift") for each in down) else key


_PUNCTUATION = (
    "Backquote Minus Equal BracketLeft BracketRight Backslash Semicolon Quote Comma Period Slash"
)
_CODES = {
    **{letter: f"Key{letter.upper()}" for letter in "abcdefghijklmnopqrstuvwxyz"},
    **{digit: f"Digit{digit}" for digit in "0123456789"},
    **dict(zip("`-=[]\\;',./", _PUNCTUATION.split(), strict=True)),
}
