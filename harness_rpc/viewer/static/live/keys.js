// The browser's names for keys and buttons, as the protocol's.

export const BUTTONS = ["left", "middle", "right"];

const NAMES = {
  " ": "space",
  Control: "ctrl",
  Meta: "win",
  Escape: "esc",
  ContextMenu: "apps",
  ArrowUp: "up",
  ArrowDown: "down",
  ArrowLeft: "left",
  ArrowRight: "right",
};
const SIGNS = {
  Backquote: "`",
  Minus: "-",
  Equal: "=",
  BracketLeft: "[",
  BracketRight: "]",
  Backslash: "\\",
  Semicolon: ";",
  Quote: "'",
  Comma: ",",
  Period: ".",
  Slash: "/",
};
const SYNONYMS = {
  esc: "escape",
  enter: "return",
  delete: "del",
  pageup: "pgup",
  pagedown: "pgdn",
};

export const keyName = ({ key }) => NAMES[key] ?? key.toLowerCase();

/** The control among `keys` that an event means: by the key's place, so that WASD holds anywhere. */
export function gameKey(event, keys) {
  const { code } = event;
  const place =
    SIGNS[code] ??
    code
      .replace(/^(Key|Digit)/, "")
      .replace("Numpad", "num")
      .replace("Control", "ctrl")
      .toLowerCase();
  const named = event.key.length > 1 || event.key === " " ? keyName(event) : null;
  return [named, SYNONYMS[named], place].find((name) => keys.includes(name));
}
