"""Presses real keys through XTEST, whatever the layout.

pynput is of no use here. It sends characters as made-up events, which xterm, SDL and window
managers ignore, and it keeps a copy of the keymap that goes stale. A character that the layout
lacks is put on a spare key for as long as the program needs to read it.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from time import sleep
from typing import Any, NamedTuple

from Xlib import X

from .display import Display
from .keysyms import keysym
from .windows import PRESS_SECONDS, Windows

_DRAIN_SECONDS = 10.0  # a GTK editor takes about a second over 2000 characters
_FROZEN_SECONDS = 0.02


class Stroke(NamedTuple):
    code: int
    shifted: bool


class Keyboard:
    def __init__(self, display: Display, windows: Windows) -> None:
        self._display, self._windows = display, windows
        self._held: list[int] = []
        self._layout: dict[int, Stroke] = {}
        self._spare: list[int] = []
        self._borrowed: set[int] = set()
        self._stale = True
        self._patience = _DRAIN_SECONDS
        display.on_event.append(self._notice)

    def lacks(self, keys: Iterable[str], borrow: bool) -> str | None:
        """The first of these keys or characters that can't be pressed."""
        self._read_layout()
        for key in keys:
            symbol = keysym(key)
            if symbol not in self._layout and not (symbol and borrow and self._spare):
                return key
        return None

    def type(self, text: str) -> str | None:
        """Gives a warning if the program did not read borrowed keys in time."""
        self._read_layout()
        self._patience = _DRAIN_SECONDS
        symbols = [keysym(character) for character in text.replace("\r\n", "\n")]
        locked = self._display.root.query_pointer().mask & X.LockMask
        caps_lock = [self._layout[keysym("capslock")]] if locked else []
        self._tap(caps_lock)
        with self._returning_spares():
            for run in self._runs(symbols):
                with self._borrowing(run) as strokes:
                    self._tap(strokes)
        self._tap(caps_lock)
        late = self._patience != _DRAIN_SECONDS
        return "the program is not reading; some characters may be lost" if late else None

    def chord(self, keys: Sequence[str], seconds: float | None = None) -> None:
        """Holds the keys together for that long, or else taps them."""
        self._read_layout()
        self._patience = _DRAIN_SECONDS
        symbols = [keysym(key) for key in keys]
        with self._returning_spares(), self._borrowing(symbols) as strokes:
            window = self._windows.active()
            self._hold(self._codes(strokes))
            sleep(PRESS_SECONDS if seconds is None else seconds)
            if seconds is None:
                self._windows.let_see_press(window)
            self._hold([])

    def hold(self, keys: Iterable[str]) -> None:
        """Leaves just these keys of the layout down. A digit is its key, shifted or not."""
        self._hold([self._layout[keysym(key)].code for key in keys])

    def _codes(self, strokes: Iterable[Stroke]) -> list[int]:
        codes = []
        for code, shifted in strokes:
            codes += [self._layout[keysym("shift")].code, code] if shifted else [code]
        return codes

    def _tap(self, strokes: Sequence[Stroke]) -> None:
        for stroke in strokes:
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

    def _runs(self, symbols: list[int]) -> Iterator[list[int]]:
        """Cuts the text where the spare keys, which take two symbols each, run out."""
        start, lacking = 0, set[int]()
        for index, symbol in enumerate(symbols):
            if symbol not in self._layout and symbol not in lacking:
                if len(lacking) == 2 * len(self._spare):
                    yield symbols[start:index]
                    start, lacking = index, set()
                lacking.add(symbol)
        yield symbols[start:]

    @contextlib.contextmanager
    def _borrowing(self, symbols: list[int]) -> Iterator[list[Stroke]]:
        lacking = [symbol for symbol in dict.fromkeys(symbols) if symbol not in self._layout]
        count, borrowed = len(self._spare), dict[int, Stroke]()
        for index, code in enumerate(self._spare[: len(lacking)]):
            pair = lacking[index::count]
            # A symbol that stood alone would be taken for a letter, and turned to lower case.
            self._display.connection.change_keyboard_mapping(code, [(pair[0], pair[-1])])
            borrowed |= {symbol: Stroke(code, level > 0) for level, symbol in enumerate(pair)}
            self._borrowed.add(code)
        yield [borrowed.get(symbol) or self._layout[symbol] for symbol in symbols]
        # A program looks a key up when it gets to it, in the keymap of that moment.
        if lacking and not self._windows.drain(self._patience):
            self._patience = _FROZEN_SECONDS

    @contextlib.contextmanager
    def _returning_spares(self) -> Iterator[None]:
        self._borrowed.clear()
        try:
            yield
        finally:
            for code in self._borrowed:
                self._display.connection.change_keyboard_mapping(code, [(X.NoSymbol,) * 2])
            self._display.connection.sync()

    def _read_layout(self) -> None:
        self._display.catch_up()
        if not self._stale:
            return
        self._stale = False
        info = self._display.connection.display.info
        first, count = info.min_keycode, info.max_keycode - info.min_keycode + 1
        keys = dict(enumerate(self._display.connection.get_keyboard_mapping(first, count), first))
        # Toolkits take the lowest code for no key at all.
        self._spare = [code for code, symbols in keys.items() if not any(symbols) and code > first]
        self._layout = {
            symbols[level]: Stroke(code, level > 0)
            for level in (1, 0)
            for code, symbols in reversed(keys.items())
            if symbols[level]
        }

    def _notice(self, event: Any) -> None:
        if event.type == X.MappingNotify:
            self._stale = True
