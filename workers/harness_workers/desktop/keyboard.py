"""Presses real keys through XTEST, whatever the layout.

A symbol that the layout lacks is bound to an unused key code: that key is "borrowed". A program
looks up a key in the keymap only when it handles the event, so the binding stays until then.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from time import sleep

from Xlib import XK, X

from .display import Display
from .keymap import NUMBER_PAD, Keymap, KeyStroke
from .keysyms import keysym
from .windows import PRESS_SECONDS, WindowList

_READ_SECONDS = 10.0  # a GTK editor takes about a second over 2000 characters
_FROZEN_SECONDS = 0.02
_BURST = 100  # python-xlib takes quadratic time over the requests that it sends at once
_LAYOUT_BITS = 13  # the shift of the layout's number within an X modifier mask


class Keyboard:
    """Types text, presses chords and holds keys on one display."""

    def __init__(self, display: Display, windows: WindowList) -> None:
        self._display, self._windows = display, windows
        self._keymap = Keymap(display)
        self._held: list[int] = []  # the codes that are down
        self._kept: dict[int, list[int]] = {}  # by symbol, those that stay down between commands
        self._read_timeout = _READ_SECONDS
        self._unconfirmed = False

    def missing_key(self, keys: Iterable[str], borrow: bool) -> str | None:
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
            for run in self._keymap.split(symbols):
                if (strokes := self._strokes(run)) is None:
                    return f"the program is not reading; only {typed} characters were typed"
                self._tap(strokes)
                typed += len(run)
        return "the program does not show what it has read; check it" if self._unconfirmed else None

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
        """Holds exactly these keys. A digit means its key, even where it would need Shift."""
        self._hold([self._keymap.layout[keysym(key)].code for key in keys])

    def down(self, keys: Iterable[str]) -> None:
        """Keeps keys of the layout down, through later commands, until `up` or `release`."""
        for symbol in map(keysym, keys):
            if stroke := self._keymap.layout.get(symbol):
                self._kept.setdefault(symbol, self._codes([stroke]))
        self._hold([])

    def up(self, keys: Iterable[str]) -> None:
        for symbol in map(keysym, keys):
            self._kept.pop(symbol, None)
        self._hold([])

    @contextlib.contextmanager
    def holding(self, keys: Iterable[str]) -> Iterator[None]:
        """Keeps keys down during the block. Those that were down before it stay down."""
        new = [key for key in keys if keysym(key) not in self._kept]
        self.down(new)
        try:
            yield
        finally:
            self.up(new)

    def release(self) -> None:
        self._kept.clear()
        self._hold([])
        self._keymap.unbind_borrowed()

    @contextlib.contextmanager
    def _command(self, lock: int, mask: int, locked: bool | None) -> Iterator[None]:
        """Surrounds typing: switches to the first layout, sets a lock key, then restores both.

        `lock` and `mask` are the lock key's symbol and modifier. `locked` None leaves it alone.
        """
        self._keymap.refresh()
        self._read_timeout, self._unconfirmed = _READ_SECONDS, False
        state = self._display.root.query_pointer().mask
        toggle = [] if locked in (None, bool(state & mask)) else [lock]
        layout = state >> _LAYOUT_BITS & 3
        self._switch(toggle + [XK.XK_ISO_Prev_Group] * layout)
        yield
        self._switch(toggle + [XK.XK_ISO_Next_Group] * layout)
        # For a frozen program the borrowed keys stay bound, so it reads the right text later.
        if self._keymap.borrowed and self._wait_until_read():
            self._keymap.unbind_borrowed()

    def _switch(self, symbols: list[int]) -> None:
        for symbol in symbols:
            with self._keymap.switch(symbol) as stroke:
                self._tap([stroke])

    def _strokes(self, symbols: list[int]) -> list[KeyStroke] | None:
        """The keys to press. None if it needs borrowed keys that the program has yet to read."""
        keymap = self._keymap
        if all(symbol in keymap.layout for symbol in symbols):
            return [keymap.layout[symbol] for symbol in symbols]
        if keymap.borrowed and not self._wait_until_read():
            return None
        if not keymap.capacity:  # a program took the spare keys after the command was checked
            return None
        strokes = keymap.borrow(symbols)
        self._wait_until_read()  # Chromium gets the keymap and the keys on separate connections
        return strokes

    def _wait_until_read(self) -> bool:
        """Waits for the program to read its input. False only if it is known not to have."""
        read = self._windows.wait_until_read(self._read_timeout)
        if not read:
            self._read_timeout = _FROZEN_SECONDS
        self._unconfirmed |= read is None
        return read is not False

    def _codes(self, strokes: Iterable[KeyStroke]) -> list[int]:
        codes = []
        for code, shifted in strokes:
            codes += [*self._keymap.shift, code] if shifted else [code]
        return codes

    def _tap(self, strokes: Sequence[KeyStroke]) -> None:
        for start in range(0, len(strokes), _BURST):
            for stroke in strokes[start : start + _BURST]:
                self._send(self._codes([stroke]))
                self._send([])
            self._display.connection.sync()

    def _hold(self, codes: Sequence[int]) -> None:
        if codes or self._held or self._kept:
            self._send(codes)
            self._display.connection.sync()

    def _send(self, codes: Sequence[int]) -> None:
        """Leaves these keys down, and the kept ones. The last is pressed anew if it was kept."""
        send, kept = self._display.connection.xtest_fake_input, [*chain(*self._kept.values())]
        wanted = list(dict.fromkeys([*kept, *codes]))
        if codes and codes[-1] in kept:
            send(X.KeyRelease, codes[-1])
            self._held.remove(codes[-1])
        for code in reversed(self._held):
            if code not in wanted:
                send(X.KeyRelease, code)
        for code in wanted:
            if code not in self._held:
                send(X.KeyPress, code)
        self._held = wanted
