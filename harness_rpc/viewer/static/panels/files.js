// An episode's logs and files and its record's attachments, as text, a piece at a time.
import { get, repeat } from "../api.js";
import { fill, h } from "../dom.js";
import { size } from "../format.js";

const PIECE_BYTES = 256 << 10;
const DIFF_LINES = [
  [/^diff /, "file"],
  [/^(\+\+\+ |--- |index |new file|deleted file)/, "meta"],
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

export const isPatch = (name) => /\.(patch|diff)$/.test(name);

export function sourcesOf(at, { files, attachments, verdict }) {
  const growing = verdict === "started";
  return [
    ...Object.entries(files)
      .filter(([, bytes]) => bytes)
      .map(([name, bytes]) => ({ route: "file", at, name, bytes, growing })),
    ...attachments.map((name) => ({ route: "attachment", at, name })),
  ];
}

export function filesPanel(sources, signal) {
  return sources.map((source, index) => {
    const body = h("div");
    const ontoggle = () => body.hasChildNodes() || fill(body, textPanel(source, signal));
    const note = source.bytes ? size(source.bytes) : "in the record";
    const summary = h("summary", h("code", source.name), h("span.quiet", note));
    return h("details.file", { open: index === 0, ontoggle }, summary, body);
  });
}

/** A log opens at its end, and follows it while the episode goes on. */
export function textPanel({ route, at, name, growing }, signal) {
  const element = h("div.text");
  const isLog = route === "file" && name.endsWith(".log");
  let shown = null;

  async function load(offset) {
    const piece = await get(route, { at, name, offset });
    if (shown?.start === piece.start && shown.stop === piece.stop) return;
    const { text, start, stop, size: all } = (shown = piece);
    const turn = (label, to, possible) =>
      h("button", { disabled: !possible, onclick: () => load(to) }, label);
    const paging =
      stop - start < all &&
      h(
        "p.paging",
        turn("Earlier", Math.max(0, start - PIECE_BYTES), start > 0),
        turn("Later", stop, stop < all),
        h("span.quiet", `${size(start)} to ${size(stop)} of ${size(all)}`),
      );
    const content = contentOf(name, text);
    fill(element, paging, content);
    if (isLog && offset < 0) content.scrollTop = content.scrollHeight;
  }

  load(isLog ? -PIECE_BYTES : 0);
  if (growing && isLog)
    repeat(signal, 1000, () => (shown?.stop === shown?.size ? load(-PIECE_BYTES) : null));
  return element;
}

function contentOf(name, text) {
  if (text == null) return h("p.quiet", "This is not text.");
  const withoutEscapes = text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "");
  return isPatch(name) ? diff(text) : h("pre.log", withoutEscapes);
}

function diff(text) {
  const line = (each) =>
    h(`span.${DIFF_LINES.find(([pattern]) => pattern.test(each))?.[1] ?? "same"}`, `${each}\n`);
  return h("pre.diff", h("div", text.replace(/\n$/, "").split("\n").map(line)));
}
