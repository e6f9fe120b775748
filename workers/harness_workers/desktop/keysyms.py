"""X's symbols for our names of keys, and for characters."""

from Xlib import XK

for _group in ("xf86", "korean", "xkb"):
    XK.load_keysym_group(_group)

_X_NAMES = """
    space=space enter=Return return=Return tab=Tab esc=Escape escape=Escape backspace=BackSpace
    delete=Delete del=Delete insert=Insert home=Home end=End pageup=Prior pgup=Prior pagedown=Next
    pgdn=Next up=Up down=Down left=Left right=Right shift=Shift_L shiftleft=Shift_L
    shiftright=Shift_R ctrl=Control_L ctrlleft=Control_L ctrlright=Control_R alt=Alt_L
    altleft=Alt_L altright=Alt_R option=Alt_L optionleft=Alt_L optionright=Alt_R win=Super_L
    winleft=Super_L winright=Super_R command=Super_L apps=Menu capslock=Caps_Lock numlock=Num_Lock
    scrolllock=Scroll_Lock pause=Pause print=Print printscreen=Print prntscrn=Print prtsc=Print
    prtscr=Print add=KP_Add subtract=KP_Subtract multiply=KP_Multiply divide=KP_Divide
    decimal=KP_Decimal separator=KP_Separator clear=Clear select=Select execute=Execute help=Help
    convert=Henkan nonconvert=Muhenkan modechange=Mode_switch hangul=Hangul hanguel=Hangul
    hanja=Hangul_Hanja junja=Hangul_Jeonja kana=Kana_Lock kanji=Kanji yen=yen sleep=XF86_Sleep
    browserback=XF86_Back browserforward=XF86_Forward browserhome=XF86_HomePage
    browserrefresh=XF86_Refresh browsersearch=XF86_Search browserstop=XF86_Stop
    browserfavorites=XF86_Favorites volumeup=XF86_AudioRaiseVolume volumedown=XF86_AudioLowerVolume
    volumemute=XF86_AudioMute playpause=XF86_AudioPlay stop=XF86_AudioStop nexttrack=XF86_AudioNext
    prevtrack=XF86_AudioPrev launchapp1=XF86_Launch1 launchapp2=XF86_Launch2 launchmail=XF86_Mail
    launchmediaselect=XF86_AudioMedia
"""
_NAMED = dict(pair.split("=") for pair in _X_NAMES.split())
_NAMED |= {f"f{number}": f"F{number}" for number in range(1, 25)}
_NAMED |= {f"num{number}": f"KP_{number}" for number in range(10)}
_NAMED |= {"\n": "Return", "\r": "Return", "\t": "Tab"}
_KEYSYMS: dict[str, int] = {name: getattr(XK, f"XK_{x}") for name, x in _NAMED.items()}
_UNICODE = 0x01000000


def keysym(key: str) -> int:
    """The symbol of a key's name or of a character, or 0 if X has none."""
    if key in _KEYSYMS:
        return _KEYSYMS[key]
    if len(key) != 1 or key < " " or "\x7f" <= key < "\xa0":
        return 0
    return ord(key) if key <= "\xff" else _UNICODE + ord(key)
