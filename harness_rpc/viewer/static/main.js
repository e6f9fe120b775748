// Chooses the page from the address: #/ is the run, #/TASK/seed-N/STEP a step of an episode.
import { get } from "./api.js";
import { h } from "./dom.js";
import { episodePage } from "./episode/page.js";
import { livePage } from "./live/page.js";
import { runPage } from "./run/page.js";

const root = document.getElementById("page");
const start = await get("start");
let shown = null;

function route() {
  const parts = location.hash.split("?")[0].split("/").slice(1).filter(Boolean);
  if (start.page === "record") return { at: start.at, step: parts[1] };
  if (start.page === "live" || parts.length < 2) return {};
  return { at: decodeURIComponent(`${parts[0]}/${parts[1]}`), step: parts[2] };
}

async function show() {
  const { at, step } = route();
  if (at && shown?.at === at && shown.page) return shown.page.seek(step);
  shown?.leaving.abort();
  const leaving = new AbortController();
  const { signal } = leaving;
  const mine = (shown = { at, leaving });
  try {
    if (at) mine.page = await episodePage(root, { at, step, inRun: start.page === "run", signal });
    else if (start.page === "live") livePage(root, start, signal);
    else await runPage(root, signal);
  } catch (error) {
    if (signal.aborted) return;
    const back = h("a", { href: "#/" }, "Back to the start");
    root.replaceChildren(h("main.blank", h("p", error.message), back));
  }
}

addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.expected) event.preventDefault(); // `notify` has shown it
});
show();
