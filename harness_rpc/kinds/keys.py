"""The names of keys and mouse buttons. Keys go by the names that pyautogui uses."""

import string

BUTTONS = ("left", "right", "middle")

_NAMED = """
    space enter return tab esc escape backspace delete del insert home end pageup pagedown pgup pgdn
    up down left right shift shiftleft shiftright ctrl ctrlleft ctrlright alt altleft altright
    win winleft winright command option optionleft optionright fn apps
    capslock numlock scrolllock pause print printscreen prntscrn prtsc prtscr
    add subtract multiply divide decimal separator clear select execute help sleep
    accept convert nonconvert modechange final hangul hanguel hanja junja kana kanji yen
    browserback browserforward browserhome browserrefresh browsersearch browserstop browserfavorites
    volumeup volumedown volumemute playpause stop nexttrack prevtrack
    launchapp1 launchapp2 launchmail launchmediaselect
"""

GAME_KEYS = (
    *string.ascii_lowercase,
    *string.digits,
    *_NAMED.split(),
    *(f"f{number}" for number in range(1, 25)),
    *(f"num{number}" for number in range(10)),
    *"`-=[]\\;',./",
)
"""What a game that lists no controls takes: the keys themselves, without shifted characters."""

KEYS = tuple(dict.fromkeys((*GAME_KEYS, *string.punctuation, *string.ascii_uppercase, *" \t\n\r")))
"""What the `key` command of a desktop or browser takes."""
