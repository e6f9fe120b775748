// The run: its totals, the filters and the grid. It follows a run in progress.
import { get, repeat } from "../api.js";
import { fill, h, header, isTyping, select } from "../dom.js";
import { count, number, percent, stat, VERDICTS, verdictText } from "../format.js";
import { applyFilters, chosenVerdicts, filters, readFilters, runLink, unpack } from "./filters.js";
import { createGrid } from "./grid.js";

const IMAGES_UP_TO = 60;
const SHOWS = [
  ["reward", "Reward"],
  ["process", "Process score"],
  ["steps", "Steps"],
  ["seconds", "Time"],
];
const SORTS = [
  ["", "Run's order"],
  ["worst", "Worst first"],
  ["best", "Best first"],
  ["name", "By name"],
];

let run = null;
let tasks = [];
let visited = null;

async function refresh() {
  const news = await get("run", { version: run?.version ?? 0 });
  if (news) [run, tasks] = [news, unpack(news)];
  return Boolean(news);
}

/** For an episode's page: the run's name, and the episodes beside it that the filters let through. */
export async function surroundings(at) {
  visited = at;
  await refresh();
  const order = applyFilters(tasks).flatMap((task) => task.episodes);
  const index = order.findIndex((each) => each.at === at);
  return { name: run.name, previous: order[index - 1]?.at, next: order[index + 1]?.at };
}

export async function runPage(root, signal) {
  await refresh();
  if (signal.aborted) return;
  readFilters();
  const [totals, chips, progress] = [h("div.totals"), h("div.chips"), h("span.quiet")];
  const grid = createGrid(signal);
  const withImages = () =>
    filters.images ? filters.images === "1" : run.report.planned <= IMAGES_UP_TO;

  function choose(name, value) {
    filters[name] = value;
    history.replaceState(null, "", runLink());
    draw();
  }

  function draw() {
    const episodes = tasks.flatMap((task) => task.episodes);
    const verdicts = Map.groupBy(episodes, (each) => each.verdict);
    const { planned, total } = run.report;
    const soFar = `${number(total.episodes)} of ${number(planned)} finished`;
    fill(progress, total.episodes < planned ? soFar : count(planned, "episode"));
    fill(totals, describe(run, verdicts));
    drawChips(chips, verdicts, choose);
    grid.show(applyFilters(tasks), withImages(), planned === tasks.length);
  }

  const search = h("input", {
    type: "search",
    value: filters.q,
    placeholder: "Task, seed or reason",
    "aria-label": "Filter",
    oninput: () => choose("q", search.value),
  });
  const toggle = h("input", {
    type: "checkbox",
    checked: withImages(),
    onchange: () => choose("images", `${+toggle.checked}`),
  });
  const tools = [
    search,
    select("The score in each cell", SHOWS, filters.show, (value) => choose("show", value)),
    select("Order of tasks", SORTS, filters.sort, (value) => choose("sort", value)),
    h("label", toggle, "Pictures"),
  ];
  document.title = `${run.name} · harness`;
  fill(
    root,
    header(h("h1", run.name), h("span.spacer"), progress),
    h("main.run", totals, h("div.toolbar", chips, h("div.tools", tools)), grid.element),
  );
  draw();
  if (visited) grid.reveal(visited);

  const onKey = (event) => {
    if (event.key !== "/" || isTyping(event)) return;
    event.preventDefault();
    search.focus();
  };
  addEventListener("keydown", onKey, { signal });
  repeat(signal, 1000, async () => void ((await refresh()) && draw()));
}

const passes = ({ passed, of }) => `${number(passed)} of ${number(of)}`;

function describe({ report, description }, verdicts) {
  const { success, success_without_errors: judged, ...total } = report.total;
  const interval =
    success.of > 0 &&
    `${passes(success)} · 95% interval ${percent(success.low)} to ${percent(success.high)}`;
  const agent = report.reference_agent ? "its reference agent" : h("code", report.agent);
  const about = [description && `${description} · `, h("b", report.bench ?? "A worker")];
  const share = (verdict) =>
    verdicts.has(verdict) &&
    h("i", { "data-verdict": verdict, style: { flex: verdicts.get(verdict).length } });
  return [
    report.agent && h("p.about", about, " played by ", agent),
    h(
      "div.stats",
      (success.of > 0 || !total.unrated) && stat("Success", percent(success.rate), interval),
      judged.of < success.of && stat("Without errors", percent(judged.rate), passes(judged)),
      stat("Mean reward", number(total.mean_reward)),
      total.mean_process_score != null &&
        stat("Mean process score", number(total.mean_process_score)),
      stat("Mean steps", number(total.mean_steps)),
    ),
    h("div.shares", Object.keys(VERDICTS).map(share)),
    report.notes.map((note) => h("p.note", note)),
  ];
}

function drawChips(chips, verdicts, choose) {
  for (const [index, verdict] of Object.keys(VERDICTS).entries()) {
    const toggle = () => {
      const chosen = chosenVerdicts();
      const others = chosen.filter((each) => each !== verdict);
      choose("only", (chosen.includes(verdict) ? others : [...chosen, verdict]).join());
    };
    // Each is made once, so that a click or the focus survives the run's progress.
    const chip =
      chips.children[index] ??
      chips.appendChild(h("button.chip", { "data-verdict": verdict, onclick: toggle }));
    chip.hidden = !verdicts.has(verdict) && !chosenVerdicts().includes(verdict);
    chip.ariaPressed = chosenVerdicts().includes(verdict);
    chip.textContent = `${verdictText(verdict)} ${number(verdicts.get(verdict)?.length ?? 0)}`;
  }
}
