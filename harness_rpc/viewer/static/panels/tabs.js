// The panels that an episode has something for, under tabs. Each is made when it is first shown.
import { fill, h } from "../dom.js";
import { badge, table } from "../format.js";
import { filesPanel, isPatch, sourcesOf, textPanel } from "./files.js";
import { spansPanel } from "./spans.js";
import { stepPanel } from "./step.js";
import { timingPanel } from "./timing.js";
import { TRANSCRIPT, transcriptPanel } from "./transcript.js";

// The choice carries over to the next episode.
let preferred = null;

export function createPanels(at, player, signal) {
  const [tabs, body] = [h("div.tabs", { role: "tablist" }), h("div.panel", { role: "tabpanel" })];
  let [offered, chosen, closing, verdict] = [[], null, null, null];

  function offer(episode) {
    const sources = sourcesOf(at, episode);
    const patch = sources.find(({ name }) => isPatch(name));
    const [spans, log] = ["spans.jsonl", "world.log"].map((wanted) =>
      sources.find(({ name }) => name === wanted),
    );
    return [
      player && ["Step", (until) => stepPanel(player, until)],
      episode.attachments.includes(TRANSCRIPT) && [
        "Transcript",
        (until) => transcriptPanel(at, player, until),
      ],
      ["Outcome", () => outcomePanel(episode)],
      spans && ["Spans", (until) => spansPanel(spans, until)],
      log && ["Log", (until) => textPanel(log, until)],
      patch && ["Patch", (until) => textPanel(patch, until)],
      player && ["Timing", () => timingPanel(player)],
      sources.length > 0 && ["Files", (until) => filesPanel(sources, until)],
    ].filter(Boolean);
  }

  function open(name) {
    closing?.abort();
    closing = new AbortController();
    chosen = name;
    for (const tab of tabs.children) tab.ariaSelected = tab.textContent === name;
    const [, create] = offered.find(([each]) => each === name);
    fill(body, create(AbortSignal.any([signal, closing.signal])));
    body.scrollTop = 0;
  }

  function choose(index) {
    if (offered[index]) open((preferred = offered[index][0]));
  }

  function update(episode) {
    const before = offered.map(([name]) => name).join();
    offered = offer(episode);
    const names = offered.map(([name]) => name);
    if (names.join() === before && verdict === episode.verdict) return;
    verdict = episode.verdict;
    const tab = (name, index) => h("button", { role: "tab", onclick: () => choose(index) }, name);
    fill(tabs, names.map(tab));
    const byPriority = [chosen, preferred, episode.error && "Outcome", names[0]];
    open(byPriority.find((name) => names.includes(name)));
  }

  return { element: h("aside.panels", tabs, body), update, choose };
}

function outcomePanel({ verdict, error, outcome, record, record_error }) {
  return [
    h("p", badge(verdict)),
    error && h("pre.error", error),
    record_error && h("p.note", record_error),
    outcome && record && !record.complete && h("p.note", "The record was cut short."),
    outcome && table(outcome),
    record && h("details", h("summary", "The worker's profile"), table(record.profile_rows)),
  ];
}
