"""Which key gives which symbol, and the spare keys that can be made to give any."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from Xlib import XK, X

from .display import Display

NUMBER_PAD = range(XK.XK_KP_0, XK.XK_KP_9 + 1)
"""These take Num Lock, where others take Shift."""


class KeyStroke(NamedTuple):
    """A key code, and whether Shift is held with it."""

    code: int
    shifted: bool


class Keymap:
    """The X server's keymap. `layout` maps its first layout's symbols to keys."""

    def __init__(self, display: Display) -> None:
        self._display, self._info = display, display.connection.display.info
        self.layout: dict[int, KeyStroke] = {}
        self.borrowed: set[int] = set()
        self.shift: list[int] = []  # one Shift key, unless a program has removed both
        self._spare: list[int] = []
        self._stale = True
        display.on_event.append(self._on_event)

    @property
    def capacity(self) -> int:
        """How many symbols the spare keys take at once."""
        return 2 * len(self._spare)

    def refresh(self) -> None:
        self._display.sync_events()
        if not self._stale:
            return
        self._stale = False
        first = self._info.min_keycode + 1  # toolkits take the lowest code for no key at all
        count = self._info.max_keycode - first + 1
        keys = dict(enumerate(self._display.connection.get_keyboard_mapping(first, count), first))
        self._spare = [code for code, row in keys.items() if code in self.borrowed or not any(row)]
        self.layout = {
            row[level]: KeyStroke(code, level > 0 and row[level] not in NUMBER_PAD)
            for level in (1, 0)
            for code, row in reversed(keys.items())
            if row[level] and code not in self.borrowed
        }
        shifts = filter(None, map(self.layout.get, (XK.XK_Shift_L, XK.XK_Shift_R)))
        self.shift = [stroke.code for stroke in shifts][:1]

    def split(self, symbols: list[int]) -> Iterator[list[int]]:
        """Splits a text into runs whose missing symbols fit on the spare keys at once."""
        start, lacking = 0, set[int]()
        for index, symbol in enumerate(symbols):
            if symbol not in self.layout and symbol not in lacking:
                if len(lacking) == self.capacity:
                    yield symbols[start:index]
                    start, lacking = index, set()
                lacking.add(symbol)
        yield symbols[start:]

    def borrow(self, run: list[int]) -> list[KeyStroke]:
        """Binds the symbols that the layout lacks to spare keys, and gives the run's keys."""
        lacking = [symbol for symbol in dict.fromkeys(run) if symbol not in self.layout]
        strokes = dict(self.layout)
        for index, code in enumerate(self._spare[: len(lacking)]):
            pair = lacking[index :: len(self._spare)]
            # Bind both levels: X would treat a lone symbol as a letter, and lower-case it.
            self._bind(code, (pair[0], pair[-1]))
            strokes |= {symbol: KeyStroke(code, level > 0) for level, symbol in enumerate(pair)}
            self.borrowed.add(code)
        return [strokes[symbol] for symbol in run]

    def unbind_borrowed(self) -> None:
        if self.borrowed:
            for code in self.borrowed:
                self._bind(code, (X.NoSymbol,) * 2)
            self.borrowed.clear()
            self._display.connection.sync()

    @contextlib.contextmanager
    def switch(self, symbol: int) -> Iterator[KeyStroke]:
        """A key for a symbol that the server itself handles, such as Caps Lock."""
        if (stroke := self.layout.get(symbol)) and not stroke.shifted:
            yield stroke
            return
        code = self._info.min_keycode
        (before,) = self._display.connection.get_keyboard_mapping(code, 1)
        self._bind(code, (symbol, symbol))
        yield KeyStroke(code, False)
        self._bind(code, before)
        self._display.connection.sync()

    def _bind(self, code: int, symbols: Sequence[int]) -> None:
        self._display.connection.change_keyboard_mapping(code, [symbols])

    def _on_event(self, event: Any) -> None:
        if event.type == X.MappingNotify:
            self._stale = True
