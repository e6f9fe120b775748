// Numbers and verdicts in words.
import { h } from "./dom.js";

// An agent's error and a timeout count as failures. An error of the worker's has no score.
export const VERDICTS = {
  passed: { label: "Passed", sign: "✓" },
  failed: { label: "Failed", sign: "✗" },
  played: { label: "Played", sign: "●" }, // where success is not defined
  timeout: { label: "Timed out", sign: "◷" },
  agent_error: { label: "Agent error", sign: "!" },
  worker_error: { label: "Worker error", sign: "⚠\uFE0E" },
  provider_error: { label: "Provider error", sign: "⚠\uFE0E" },
  started: { label: "No result yet", sign: "…" },
  waiting: { label: "Not started", sign: "" },
  unscored: { label: "Not scored", sign: "" },
};

export const verdictText = (verdict) =>
  `${VERDICTS[verdict].sign} ${VERDICTS[verdict].label}`.trim();
export const badge = (verdict) =>
  h("span.badge", { "data-verdict": verdict }, verdictText(verdict));

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const number = (value) =>
  value == null ? "–" : (Math.abs(value) >= 100 ? whole : small).format(value);
export const percent = (share) =>
  share == null ? "–" : `${number(share < 1 ? Math.min(100 * share, 99.9) : 100)}%`;
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const taskName = (task) => task || "default";

export function duration(seconds) {
  if (seconds == null) return "–";
  if (seconds >= 120) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  if (seconds >= 1) return `${number(seconds)} s`;
  return seconds >= 0.001 ? `${number(seconds * 1e3)} ms` : `${Math.round(seconds * 1e6)} µs`;
}

export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${number(bytes / 1e3)} kB` : `${number(bytes / 1e6)} MB`;
}

/** Names and values. With `later`, a value that changes is shown with what it becomes. */
export function table(rows, later) {
  const [now, next] = [new Map(rows), new Map(later ?? rows)];
  const row = (name) => {
    const changed = now.get(name) !== next.get(name);
    const becomes = changed && [" ", h("span.becomes", `→ ${next.get(name) ?? "absent"}`)];
    return [h("dt", name), h("dd", now.get(name) ?? "absent", becomes)];
  };
  return h("dl.values", [...new Set([...now.keys(), ...next.keys()])].map(row));
}

export const stat = (label, value, note) =>
  h("div.stat", h("span", label), h("b", value), note && h("small", note));

export function rejection({ caption, reasons, error }) {
  return h(
    "div.rejection",
    h("div", h("b", error ? "The worker failed on " : "Rejected "), h("code", caption)),
    error && h("pre", error),
    reasons.map(([check, message]) => h("p", h("code.check", check), " ", message)),
  );
}
