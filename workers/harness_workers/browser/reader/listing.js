// Walks one document for its elements and text. The worker fills in each frame's placeholder.

const MAX_DEPTH = 600;
const MAX_HOSTS = 200;

// Ids come from the worker's one counter, so none names two nodes, even across documents.
const ids = new WeakMap(), nodes = new Map(), checkedHosts = new WeakSet();
let nextId = 0;
function idOf(node) {
  let id = ids.get(node);
  if (id === undefined) {
    ids.set(node, (id = `e${nextId++}`));
    nodes.set(id, new WeakRef(node));
  }
  return id;
}

// Boxes are [left, top, right, bottom] in the document's viewport.
const range = document.createRange();
function measurable(node) {
  if (node.nodeType === Node.ELEMENT_NODE) return node;
  range.selectNodeContents(node);
  return range;
}
const edges = ({ left, top, right, bottom }) => [left, top, right, bottom];
const boxOf = (node) => edges(measurable(node).getBoundingClientRect());
const intersect = (a, b) => [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])];
const hasArea = (box) => box[2] > box[0] && box[3] > box[1];
const viewport = () => [0, 0, innerWidth, innerHeight];

// Gives a function for the part of `screen` that a node's scrolling ancestors leave to it.
function makeClipFunction(screen) {
  const inside = new Map();
  function within(element) {
    if (!element || element === document.documentElement) return screen;
    if (!inside.has(element)) {
      const { overflowX, overflowY, display } = getComputedStyle(element);
      const clip = around(element), box = boxOf(element);
      // The body's overflow belongs to the viewport.
      const clips = element !== document.body && display !== "contents" && (display !== "inline" || element.localName === "svg");
      if (!clips || overflowX === "visible") [box[0], box[2]] = [clip[0], clip[2]];
      if (!clips || overflowY === "visible") [box[1], box[3]] = [clip[1], clip[3]];
      inside.set(element, intersect(clip, box));
    }
    return inside.get(element);
  }
  function around(node) {
    const position = node.nodeType === Node.ELEMENT_NODE && getComputedStyle(node).position;
    if (position === "fixed") return screen;
    return within(position === "absolute" && node.offsetParent ? node.offsetParent : parentOf(node));
  }
  return around;
}

// Where a frame's content starts, and how much it is scaled.
function frameOrigin(frame) {
  const box = frame.getBoundingClientRect(), style = getComputedStyle(frame);
  const scale = Math.abs(box.width - frame.offsetWidth) < 1 ? 1 : box.width / frame.offsetWidth || 1;
  const x = box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scale;
  return [x, box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scale, scale];
}

const isFrame = (tag) => tag === "iframe" || tag === "frame";
const mayHideRoot = (element, tag) =>
  tag.includes("-") && !shadowOf(element) && !checkedHosts.has(element) && element.matches(":defined");
const showsText = (parent) => {
  const { display, visibility } = getComputedStyle(parent);
  const folded = parent.localName === "details" && !parent.open;
  return !folded && visibility === "visible" && (display === "contents" || parent.checkVisibility());
};

function looksClickable(element, style) {
  if (element.hasAttribute("onclick") || element.tabIndex >= 0 || element.draggable === true) return true;
  if (style.cursor === "auto" || style.cursor === "default" || style.cursor === "text") return false;
  const parent = parentOf(element);
  return element.localName !== "label" && (!parent || getComputedStyle(parent).cursor !== style.cursor);
}

function list({ view, role: wanted, text, limit, hidden, depth, milliseconds }) {
  const { x, y, scale } = view, deadline = performance.now() + milliseconds;
  const screen = intersect(viewport(), view.clip.map((edge, at) => (edge - (at % 2 ? y : x)) / scale));
  const clipOf = makeClipFunction(screen), needle = text?.toLowerCase();
  const onScreen = (box) => box.map((edge, at) => edge * scale + (at % 2 ? y : x));
  const parts = [], hosts = [];
  let count = 0, visited = 0, cut = "";

  function add(node, facts, box, seen, showing, depth) {
    if (wanted && facts.role !== wanted) return 0;
    if (needle && !`${facts.name}\n${facts.value ?? ""}`.toLowerCase().includes(needle)) return 0;
    if (++count > limit) {
      cut = "limit";
      return 0;
    }
    if (!showing) facts.states.push("hidden");
    else {
      if (!seen) facts.states.push("offscreen");
      const [left, top, right, bottom] = onScreen(seen ?? box).map(Math.round);
      facts.rect = [left, top, right - left, bottom - top];
    }
    facts.id = idOf(node);
    facts.depth = depth;
    parts.push(facts);
    return 1;
  }

  function seenPart(node, box) {
    if (!hasArea(intersect(box, screen))) return null;
    const part = intersect(box, clipOf(node));
    return hasArea(part) ? part : null;
  }

  // The text of such an element need not be measured, even text that overflows it.
  const height = innerHeight;
  const farFromView = (element, [, top, , bottom]) =>
    top > 2 * height || (bottom < -height && top + element.scrollHeight < -height);

  function visitText(node, parent, depth) {
    if (!/\S/.test(node.data)) return;
    const box = boxOf(node), seen = seenPart(node, box);
    if (!seen && !hidden) return;
    const showing = hasArea(box) && showsText(parent);
    if (showing || hidden) add(node, describeText(node.data), box, seen, showing, depth);
  }

  // `inName` says that this text is already part of an ancestor's accessible name.
  function visit(element, depth, nesting, inName) {
    const tag = element.localName;
    if (NOT_RENDERED.has(tag) || (tag === "input" && element.type === "hidden")) return;
    if (nesting > MAX_DEPTH) cut = "depth";
    if (++visited % 256 === 0 && performance.now() > deadline) cut = "time";
    if (cut) return;
    const box = boxOf(element), seen = seenPart(element, box);
    if (!hidden && !hasArea(box) && getComputedStyle(element).display === "none") return;
    const showing = (seen || hidden) && hasArea(box) && shows(element);
    if ((showing || !hasArea(box)) && hosts.length < MAX_HOSTS && mayHideRoot(element, tag)) hosts.push(element);
    let role = roleOf(element, tag);
    if (showing || hidden) {
      if (!role && !inName && (element.ariaLabel || looksClickable(element, getComputedStyle(element)))) role = "generic";
      if (role && !(inName && (role === "image" || role === "shape"))) {
        const facts = describe(element, tag, role);
        const plain = !element.firstElementChild && !shadowOf(element) && facts.value === null;
        if (plain && !facts.name && !isFrame(tag)) [facts.name, inName] = [normalize(element.textContent), true];
        depth += add(element, facts, box, seen, showing, depth);
      }
      if (isFrame(tag) && showing) {
        const [left, top, zoom] = frameOrigin(element), clip = seen ? onScreen(seen) : [0, 0, 0, 0];
        const inner = { x: x + left * scale, y: y + top * scale, scale: scale * zoom, clip };
        parts.push({ frame: idOf(element), view: inner, depth });
      }
    }
    if (tag === "svg" && element.ariaHidden === "true") return; // a decorative icon
    if (isFrame(tag) || tag === "textarea" || (role === "combobox" && tag === "select" && !hidden)) return;
    inName ||= NAMED_BY_CONTENT.has(role) || (tag === "label" && Boolean(element.control && shows(element.control)));
    const skipText = inName || (!hidden && farFromView(element, box));
    for (const child of childrenOf(element)) {
      if (cut) return;
      if (child.nodeType === Node.ELEMENT_NODE) visit(child, depth, nesting + 1, inName);
      else if (child.nodeType === Node.TEXT_NODE && !skipText) visitText(child, element, depth);
    }
  }

  if (document.documentElement) visit(document.documentElement, depth, 0, false);
  uncheckedHosts = hosts;
  return { parts, cut, hosts: hosts.length };
}

// Custom elements that the last walk met, and that may have a closed shadow root.
let uncheckedHosts = [];
function takeHosts() {
  uncheckedHosts.forEach((host) => checkedHosts.add(host));
  return uncheckedHosts.splice(0);
}

// Parts are text, links and placeholders for frames.
function read({ maxChars, milliseconds }) {
  const parts = [], pieces = [], hosts = [], deadline = performance.now() + milliseconds;
  let length = 0, visited = 0, cut = "", last = "\n";
  const flushText = (...marks) => parts.push(pieces.splice(0).join(""), ...marks);
  function put(text) {
    if (last === "\n" || last === " " || last === "\t") text = text.replace(/^ /, "");
    if (!text || (text === "\n" && last === "\n")) return;
    if (last === " " && (text === "\n" || text === "\t") && pieces.length) pieces.push(pieces.pop().slice(0, -1));
    pieces.push(text);
    last = text.at(-1);
    if ((length += text.length) > maxChars) cut = "limit";
  }
  function visit(element, nesting) {
    const tag = element.localName, { display, visibility, whiteSpaceCollapse } = getComputedStyle(element);
    if (NOT_RENDERED.has(tag) || display === "none" || (display !== "contents" && !element.checkVisibility())) return;
    if (nesting > MAX_DEPTH || (++visited % 256 === 0 && performance.now() > deadline)) cut = "time";
    if (mayHideRoot(element, tag) && hosts.length < MAX_HOSTS) hosts.push(element);
    const inline = /^(inline|contents|ruby|math)/.test(display) && tag !== "br", cell = display === "table-cell";
    const visible = visibility === "visible", boxed = display.startsWith("inline-");
    if (!inline && !cell) put("\n");
    if (boxed) put(" ");
    if (tag === "a" && visible && /^https?:/.test(element.href)) {
      flushText({ url: String(element.href).slice(0, 8192), text: nameOf(element, tag, "link") });
    }
    if (isFrame(tag)) flushText({ frame: idOf(element) });
    else if (tag === "select" || tag === "textarea" || tag === "input") put((visible && valueOf(element, tag)) || "");
    else {
      for (const child of childrenOf(element)) {
        if (cut) return;
        if (child.nodeType === Node.ELEMENT_NODE) visit(child, nesting + 1);
        else if (child.nodeType === Node.TEXT_NODE && visible && !(tag === "details" && !element.open)) {
          const text = child.data.slice(0, maxChars + 1);
          put(whiteSpaceCollapse === "collapse" ? text.replace(/[ \t\r\n]+/g, " ") : text);
        }
      }
    }
    if (boxed || !inline) put(boxed ? " " : cell ? "\t" : "\n");
  }
  if (document.documentElement) visit(document.documentElement, 0);
  flushText();
  uncheckedHosts = hosts;
  return { parts, cut, hosts: hosts.length };
}
