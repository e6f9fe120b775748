// The keys of an episode's page, and the sheet that lists them.
import { h, iconButton, isTyping } from "../dom.js";

const SHEET = [
  ["Space", "Play or pause"],
  ["← →", "One step; with Shift, ten"],
  ["Home End", "The first and the last step"],
  ["R", "The next rejection; with Shift, the one before"],
  ["D", "Hide or show what is drawn on the image"],
  ["[ ]", "The previous and the next episode"],
  ["1 … 9", "The panels"],
  ["Esc", "Back to the run"],
  ["?", "This sheet"],
];

/** Gives the button that opens the sheet. `page` has player, panels and links as they are now. */
export function createShortcuts(page, signal) {
  const cap = (key) => (key === "…" ? key : h("kbd", key));
  const rows = SHEET.map(([keys, effect]) => [h("dt", keys.split(" ").map(cap)), h("dd", effect)]);
  const sheet = h("dialog.sheet", { onclick: () => sheet.close() }, h("h2", "Keys"), h("dl", rows));

  function actionOf({ key, shiftKey, target }) {
    const { player, panels, links } = page;
    const stride = shiftKey ? 10 : 1;
    const follow = (link) => () => link && (location.hash = link);
    const moves = player && {
      " ": () => player.toggle(),
      ArrowLeft: () => player.go(player.step - stride),
      ArrowRight: () => player.go(player.step + stride),
      Home: () => player.go(-Infinity),
      End: () => player.go(Infinity),
      d: () => document.body.classList.toggle("bare"),
      r: () => player.goToRejection(!shiftKey),
      R: () => player.goToRejection(!shiftKey),
    };
    if (key === " " && target.matches("summary, button")) return null;
    if (/^[1-9]$/.test(key)) return () => panels.choose(key - 1);
    return {
      ...moves,
      "[": follow(links.previous),
      "]": follow(links.next),
      Escape: follow(links.run),
      "?": () => sheet.showModal(),
    }[key];
  }

  const onKey = (event) => {
    const action = !sheet.open && !isTyping(event) && actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  };
  addEventListener("keydown", onKey, { signal });
  // A control that the mouse has used would otherwise keep Space for itself.
  const release = ({ target }) => target.closest("button, summary, select")?.blur();
  addEventListener("click", (e) => e.detail && !e.target.matches("select") && release(e), {
    signal,
  });
  addEventListener("change", release, { signal });
  const button = iconButton("keys", "Keys", () => sheet.showModal());
  return h("span.wide-only", button, sheet);
}
