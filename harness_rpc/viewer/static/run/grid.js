// Tasks by seeds. Cells are made as they come near the view, and kept while a run goes on.
import { url } from "../api.js";
import { fill, h } from "../dom.js";
import { duration, number, percent, taskName, VERDICTS } from "../format.js";
import { episodeLink, filters } from "./filters.js";

const BATCH = 600;

export function createGrid(signal) {
  const rows = h("div.rows");
  const more = h("div.more");
  const element = h("div.grid", rows, more);
  let [tasks, images, limit, layout] = [[], false, BATCH, ""];
  const cells = new Map();
  const heads = new Map();

  const nearEnd = new IntersectionObserver(
    ([entry]) => {
      if (!entry.isIntersecting || cells.size < limit) return;
      limit += BATCH;
      draw();
    },
    { rootMargin: "1200px" },
  );
  signal.addEventListener("abort", () => nearEnd.disconnect());

  function draw() {
    let room = limit;
    const shown = [];
    for (const task of tasks) {
      if (room <= 0) break;
      shown.push({ ...task, episodes: task.episodes.slice(0, room) });
      room -= task.episodes.length;
    }
    const wanted = shown.map((task) => task.episodes.map((each) => each.at)).join();
    if (!wanted.startsWith(`${layout},`) && wanted !== layout) {
      [cells, heads].forEach((each) => each.clear());
      fill(rows);
    }
    layout = wanted;
    shown.forEach(drawTask);
    element.classList.toggle("images", images);
    fill(more, !tasks.length && h("p.blank", "No episode matches."));
    nearEnd.unobserve(more); // observing anew reports again, should it still be in view
    nearEnd.observe(more);
  }

  function drawTask(task) {
    if (!heads.has(task.name)) {
      const made = { head: h("div.task"), row: h("div.cells") };
      heads.set(task.name, made);
      rows.append(h("section", made.head, made.row));
    }
    const { head, row } = heads.get(task.name);
    const score =
      task.rate == null
        ? `mean reward ${number(task.reward)}`
        : `${number(task.passed)} of ${number(task.finished)} · ${percent(task.rate)}`;
    fill(head, h("h2", taskName(task.name)), h("span", task.finished ? score : "no result yet"));
    for (const episode of task.episodes) {
      if (!cells.has(episode.at))
        cells.set(episode.at, row.appendChild(h("a.cell", { href: episodeLink(episode.at) })));
      drawCell(cells.get(episode.at), episode, images);
    }
  }

  function show(newTasks, withImages, oneSeed) {
    [tasks, images] = [newTasks, withImages];
    element.classList.toggle("one-seed", oneSeed);
    draw();
  }

  /** Makes cells as far as this episode's, and puts the focus on it. */
  function reveal(at) {
    const place = tasks.flatMap((task) => task.episodes).findIndex((each) => each.at === at);
    limit = Math.max(limit, place + BATCH);
    draw();
    cells.get(at)?.focus();
  }

  element.addEventListener("keydown", (event) => moveFocus(event, [...cells.values()]));
  return { element, show, reveal };
}

function drawCell(cell, episode, images) {
  const { verdict, seed, cause, steps } = episode;
  const value = episode[filters.show];
  const score = value == null ? "" : (filters.show === "seconds" ? duration : number)(value);
  const signature = [verdict, score, images].join();
  if (cell.signature === signature) return;
  cell.signature = signature;
  cell.dataset.verdict = verdict;
  cell.title = [`${taskName(episode.task)}, seed ${seed}: ${VERDICTS[verdict].label}`, cause]
    .filter(Boolean)
    .join("\n");
  const source = url("thumbnail", { at: episode.at });
  const thumbnail =
    steps != null &&
    images &&
    h("img", { loading: "lazy", src: source, alt: "", onerror: (e) => e.target.remove() });
  fill(
    cell,
    images && h("span.thumbnail", thumbnail),
    h("span.seed", images ? `seed ${seed}` : seed),
    h("span.score", h("i", VERDICTS[verdict].sign), score),
    images && h("span.cause", cause || VERDICTS[verdict].label),
  );
}

function moveFocus(event, cells) {
  const index = cells.indexOf(event.target);
  const way = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (index < 0 || !way || event.altKey) return;
  event.preventDefault();
  if (["ArrowLeft", "ArrowRight"].includes(event.key)) return cells[index + way]?.focus();
  const here = event.target.getBoundingClientRect();
  let [best, top, distance] = [null, null, Infinity];
  for (let other = index + way; cells[other]; other += way) {
    const box = cells[other].getBoundingClientRect();
    if (box.top === here.top) continue;
    if (box.top !== (top ??= box.top)) break;
    if (Math.abs(box.left - here.left) < distance)
      [best, distance] = [cells[other], Math.abs(box.left - here.left)];
  }
  best?.focus();
}
