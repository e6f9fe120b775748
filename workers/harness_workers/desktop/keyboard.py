"""Presses real keys through XTEST, whatever the layout.

A symbol that the layout lacks is put on a spare key. A program looks a key up when it gets to it,
in the keymap of that moment, so the symbol stays there until the program has read it.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from time import sleep

from Xlib import XK, X

from .display import Display
from .keymap import NUMBER_PAD, Keymap, Stroke
from .keysyms import keysym
from .windows import PRESS_SECONDS, Windows

_DRAIN_SECONDS = 10.0  # a GTK editor takes about a second over 2000 characters
_FROZEN_SECONDS = 0.02
_BURST = 100  # python-xlib takes quadratic time over the requests that it sends at once
_LAYOUT_BITS = 13  # where a state holds which of the keymap's layouts is in use


class Keyboard:
    def __init__(self, display: Display, windows: Windows) -> None:
        self._display, self._windows = display, windows
        self._keymap = Keymap(display)
        self._held: list[int] = []
        self._patience = _DRAIN_SECONDS
        self._guessed = False

    def lacks(self, keys: Iterable[str], borrow: bool) -> str | None:
        """The first of these keys or characters that can't be pressed."""
        keymap = self._keymap
        keymap.refresh()
        for key in keys:
            symbol = keysym(key)
            if symbol not in keymap.layout and not (symbol and borrow and keymap.capacity):
                return key
        return None

    def type(self, text: str) -> str | None:
        """Gives a warning if the program did not keep up with the borrowed keys."""
        typed, symbols = 0, [keysym(character) for character in text.replace("\r\n", "\n")]
        with self._command(XK.XK_Caps_Lock, X.LockMask, locked=False):
            for run in self._keymap.runs(symbols):
                if (strokes := self._strokes(run)) is None:
                    return f"the program is not reading; only {typed} characters were typed"
                self._tap(strokes)
                typed += len(run)
        return "the program does not show what it has read; check it" if self._guessed else None

    def chord(self, keys: Sequence[str], seconds: float | None = None) -> str | None:
        """Holds the keys together for that long, or else taps them. Gives a warning if it can't."""
        symbols = [keysym(key) for key in keys]
        numbers = any(symbol in NUMBER_PAD for symbol in symbols)
        with self._command(XK.XK_Num_Lock, X.Mod2Mask, locked=numbers or None):
            if (strokes := self._strokes(symbols)) is None:
                return "the program is not reading; no key was pressed"
            with self._windows.pressing(symbols, self._windows.active(), hurry=seconds is not None):
                self._hold(self._codes(strokes))
                sleep(PRESS_SECONDS if seconds is None else seconds)
            self._hold([])
        return None

    def hold(self, keys: Iterable[str]) -> None:
        """Leaves just these keys of the layout down. A digit is its key, shifted or not."""
        self._hold([self._keymap.layout[keysym(key)].code for key in keys])

    def release(self) -> None:
        self._hold([])
        self._keymap.give_back()

    @contextlib.contextmanager
    def _command(self, lock: int, mask: int, locked: bool | None) -> Iterator[None]:
        """Meanwhile the first layout is in use, and the lock is as given, or with None as it is."""
        self._keymap.refresh()
        self._patience, self._guessed = _DRAIN_SECONDS, False
        state = self._display.root.query_pointer().mask
        toggle = [] if locked in (None, bool(state & mask)) else [lock]
        layout = state >> _LAYOUT_BITS & 3
        self._switch(toggle + [XK.XK_ISO_Prev_Group] * layout)
        yield
        self._switch(toggle + [XK.XK_ISO_Next_Group] * layout)
        # A frozen program keeps its keys, and so reads the right text when it wakes.
        if self._keymap.borrowed and self._drain():
            self._keymap.give_back()

    def _switch(self, symbols: list[int]) -> None:
        for symbol in symbols:
            with self._keymap.switch(symbol) as stroke:
                self._tap([stroke])

    def _strokes(self, symbols: list[int]) -> list[Stroke] | None:
        """None if that takes the spare keys, and the program has yet to read those."""
        keymap = self._keymap
        if all(symbol in keymap.layout for symbol in symbols):
            return [keymap.layout[symbol] for symbol in symbols]
        if keymap.borrowed and not self._drain():
            return None
        strokes = keymap.borrow(symbols)
        self._drain()  # Chromium hears of the keymap on one connection, and of keys on another
        return strokes

    def _drain(self) -> bool:
        """False only if the program is known not to have read its input."""
        read = self._windows.drain(self._patience)
        if not read:
            self._patience = _FROZEN_SECONDS
        self._guessed |= read is None
        return read is not False

    def _codes(self, strokes: Iterable[Stroke]) -> list[int]:
        codes = []
        for code, shifted in strokes:
            codes += [self._keymap.layout[XK.XK_Shift_L].code, code] if shifted else [code]
        return codes

    def _tap(self, strokes: Sequence[Stroke]) -> None:
        for start in range(0, len(strokes), _BURST):
            for stroke in strokes[start : start + _BURST]:
                self._send(self._codes([stroke]))
                self._send([])
            self._display.connection.sync()

    def _hold(self, codes: Sequence[int]) -> None:
        if codes or self._held:
            self._send(codes)
            self._display.connection.sync()

    def _send(self, codes: Sequence[int]) -> None:
        send, wanted = self._display.connection.xtest_fake_input, list(dict.fromkeys(codes))
        for code in reversed(self._held):
            if code not in wanted:
                send(X.KeyRelease, code)
        for code in wanted:
            if code not in self._held:
                send(X.KeyPress, code)
        self._held = wanted
