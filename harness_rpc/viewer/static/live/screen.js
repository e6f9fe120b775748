// Playing on a desktop or in a browser: each click, drag, scroll and key becomes one command.
import { h, iconButton } from "../dom.js";
import { BUTTONS, keyName } from "./keys.js";

const DRAG_PIXELS = 5;
// How long a click waits for a second one, and the wheel for more notches.
const GATHER_MILLISECONDS = 220;
const NOTCH_PIXELS = 100;

export function screenControls({ stage, send, signal }, addressBar = false) {
  const on = (type, listener) =>
    stage.element.addEventListener(type, listener, { signal, passive: false });
  let [pressed, gathered, timer, queue] = [null, null, null, Promise.resolve()];

  let pixels = 0;

  function flush() {
    clearTimeout(timer);
    const command = gathered;
    gathered = null;
    if (command) queue = queue.then(() => send(command)).catch(() => {}); // `post` has shown the error
  }

  /** Holds a command back for a moment, as the next event may add to it and so replace it. */
  function gather(command) {
    gathered = command;
    clearTimeout(timer);
    timer = setTimeout(flush, GATHER_MILLISECONDS);
  }

  function issue(command) {
    flush();
    gathered = command;
    flush();
  }

  on("mousedown", (event) => (pressed = event.target.closest("figure") && stage.pointOf(event)));
  on("mouseup", (event) => {
    if (!pressed) return;
    const [from, { x, y }] = [pressed, stage.pointOf(event)];
    pressed = null;
    if (!event.button && Math.hypot(x - from.x, y - from.y) > DRAG_PIXELS)
      return issue({ type: "drag", ...from, to_x: x, to_y: y });
    const again = gathered?.type === "click" && event.detail > 1;
    if (!again) flush();
    const count = again ? gathered.count + 1 : 1;
    gather({ type: "click", ...from, button: BUTTONS[event.button], count });
  });
  on("contextmenu", (event) => event.preventDefault());
  on("wheel", (event) => {
    if (!event.target.closest("figure")) return;
    event.preventDefault();
    const { deltaX, deltaY } = event;
    const sideways = Math.abs(deltaX) > Math.abs(deltaY);
    const direction = sideways ? (deltaX > 0 ? "right" : "left") : deltaY > 0 ? "down" : "up";
    if (gathered?.direction !== direction) {
      flush();
      pixels = 0;
    }
    pixels += Math.abs(sideways ? deltaX : deltaY);
    const amount = Math.ceil(pixels / NOTCH_PIXELS);
    gather({ type: "scroll", direction, amount, ...stage.pointOf(event) });
  });
  on("keydown", (event) => {
    if (["Shift", "Control", "Alt", "AltGraph", "Meta", "Dead", "CapsLock"].includes(event.key))
      return;
    event.preventDefault();
    if (event.key === "Escape" && event.shiftKey) return stage.element.blur();
    const chord =
      (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
    if ([...event.key].length === 1 && !chord) return issue({ type: "type", text: event.key });
    const modifiers = {
      ctrl: event.ctrlKey || event.metaKey,
      alt: event.altKey,
      shift: event.shiftKey,
    };
    const held = Object.keys(modifiers).filter((name) => modifiers[name]);
    issue({ type: "key", keys: [...held, keyName(event)] });
  });

  const address = h("input", {
    type: "text",
    placeholder: "Go to an address",
    "aria-label": "Address",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    issue({ type: "navigate", url: address.value });
  };
  const history = [
    iconButton("back", "Back", () => issue({ type: "back" })),
    iconButton("next", "Forward", () => issue({ type: "forward" })),
  ];
  return {
    hint: "Click, drag, scroll and type on the image. Shift+Esc frees the keyboard.",
    element: addressBar && h("form.line", { onsubmit }, history, address),
  };
}
