"""The names of keys and mouse buttons. Keys go by the names that pyautogui uses."""

import re
import string
from collections.abc import Sequence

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

# Other spellings, from the web's `key` and `code`, X's keysyms and macOS, in lower case and
# without separators.
_SPELLINGS = """
    ctrl=control,controll,controlleft,ctl,ctrll,leftctrl,lctrl,controlormeta
    ctrlright=controlr,controlright,ctrlr,rightctrl,rctrl shift=shiftl,leftshift,lshift
    shiftright=shiftr,rightshift,rshift alt=altl,leftalt,lalt,opt
    altright=altr,rightalt,ralt,altgr,altgraph,isolevel3shift
    win=meta,metal,metaleft,super,superl,windows,os winright=metar,metaright,superr command=cmd
    up=arrowup,uparrow,kpup down=arrowdown,downarrow,kpdown left=arrowleft,leftarrow,kpleft
    right=arrowright,rightarrow,kpright pageup=prior,kppageup pagedown=next,pgdown,kppagedown
    home=kphome end=kpend enter=kpenter,numpadenter,ret space=spacebar insert=ins backspace=bksp
    apps=menu,contextmenu capslock=caps pause=break add=kpadd,numpadadd
    subtract=kpsubtract,numpadsubtract multiply=kpmultiply,numpadmultiply
    divide=kpdivide,numpaddivide decimal=kpdecimal,numpaddecimal browserback=xf86back
    browserforward=xf86forward browserrefresh=xf86reload,xf86refresh
    volumeup=audiovolumeup,xf86audioraisevolume volumedown=audiovolumedown,xf86audiolowervolume
    volumemute=audiovolumemute,xf86audiomute playpause=mediaplaypause,xf86audioplay
    +=plus -=minus,hyphen,dash ==equal,equals ,=comma .=period,dot /=slash \\=backslash
    ;=semicolon :=colon '=apostrophe,quote "=quotedbl `=grave,backquote,backtick ~=asciitilde,tilde
    [=bracketleft ]=bracketright {=braceleft }=braceright (=parenleft )=parenright <=less >=greater
    !=exclam @=at #=numbersign,hash $=dollar %=percent ^=asciicircum,caret &=ampersand
    *=asterisk _=underscore |=bar,pipe ?=question
"""
_BY_SPELLING = {
    **{name: name for name in GAME_KEYS},
    **{f"key{letter}": letter for letter in string.ascii_lowercase},
    **{f"digit{digit}": digit for digit in string.digits},
    **{f"{pad}{digit}": f"num{digit}" for digit in string.digits for pad in ("kp", "numpad")},
    **{
        spelling: name
        for name, _, spellings in (entry.rpartition("=") for entry in _SPELLINGS.split())
        for spelling in spellings.split(",")
    },
}


def key_name(spelling: str) -> str:
    """Our name for a key such as `Enter`, `ArrowLeft` or `Page_Down`. Anything else is kept."""
    if len(spelling) == 1:
        return spelling
    return _BY_SPELLING.get(re.sub(r"[-_ ]", "", spelling).lower(), spelling)


def chord(keys: str | Sequence[str]) -> list[str]:
    """Our names for the keys of a chord, which is a list or a text such as `Control+Page_Down`."""
    if isinstance(keys, str):
        keys = [name.strip() or name for name in re.split(r"(?<=[^+])\+", keys)] if keys else []
    # Only a lone letter keeps its case: "Ctrl+S" means no Shift.
    return [key_name(key.lower() if len(key) == 1 and len(keys) > 1 else key) for key in keys]
