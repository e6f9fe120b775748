// Which episodes the grid shows, and how. The choice stands in the address.

const DEFAULTS = { q: "", only: "", show: "reward", sort: "", images: "" };

/** It outlives the grid, so that an episode's page can lead back, and on to the next one. */
export const filters = { ...DEFAULTS };

export const chosenVerdicts = () => filters.only.split(",").filter(Boolean);

export function readFilters() {
  const chosen = new URLSearchParams(location.hash.split("?")[1]);
  Object.assign(filters, DEFAULTS, Object.fromEntries(chosen));
}

export function runLink() {
  const chosen = new URLSearchParams(
    Object.entries(filters).filter(([name, value]) => value !== DEFAULTS[name]),
  );
  return chosen.size ? `#/?${chosen}` : "#/";
}

export const episodeLink = (at, step) =>
  `#/${at.split("/").map(encodeURIComponent).join("/")}${step == null ? "" : `/${step}`}`;

/** The server's rows as objects, with each task's share of passes, if it defines success. */
export function unpack(run) {
  return run.tasks.map(({ name, folder, cells }) => {
    const episodes = cells.map(([seed, verdict, reward, process, steps, seconds, cause]) => {
      const at = `${folder}/seed-${seed}`;
      return { task: name, at, seed, verdict, reward, process, steps, seconds, cause };
    });
    const finished = episodes.filter((each) => each.seconds != null).length;
    const passed = episodes.filter((each) => each.verdict === "passed").length;
    const { success, mean_reward: reward } = run.report.tasks[name] ?? {};
    return { name, episodes, finished, passed, reward, rate: success?.rate ?? null };
  });
}

const ORDERS = {
  worst: (a, b) => (a.rate ?? 2) - (b.rate ?? 2) || a.reward - b.reward,
  best: (a, b) => (b.rate ?? -1) - (a.rate ?? -1) || b.reward - a.reward,
  name: (a, b) => a.name.localeCompare(b.name, "en", { numeric: true }),
};

/** A word must be the seed, or stand in the task's name or in the reason. */
export function applyFilters(tasks) {
  const words = filters.q.toLowerCase().split(/\s+/).filter(Boolean);
  const only = chosenVerdicts();
  const matches = ({ task, seed, verdict, cause }) =>
    (!only.length || only.includes(verdict)) &&
    words.every((word) => word === seed || `${task} ${cause ?? ""}`.toLowerCase().includes(word));
  const kept = tasks.map((task) => ({ ...task, episodes: task.episodes.filter(matches) }));
  return kept.filter((task) => task.episodes.length).sort(ORDERS[filters.sort] ?? (() => 0));
}
