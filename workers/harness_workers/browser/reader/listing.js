// Walks one document for its elements and text. The worker fills in each frame's placeholder.

const MAX_DEPTH = 600;
const MAX_HOSTS = 200;
const ONE_LINE = 24; // pixels; a link that is no taller can't have wrapped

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

const isFrame = (tag) => ROLES.get(tag) === "frame";
const mayHideRoot = (element, tag) =>
  (tag.includes("-") || element.controls === true) && !shadowOf(element) && !checkedHosts.has(element) && element.matches(":defined");
const showsText = (parent) => {
  const folded = parent.localName === "details" && !parent.open;
  return !folded && shows(parent);
};

function looksClickable(element, style) {
  if (element.hasAttribute("onclick") || element.tabIndex >= 0 || element.draggable === true) return true;
  if (style.cursor === "auto" || style.cursor === "default" || style.cursor === "text") return false;
  const parent = parentOf(element);
  return element.localName !== "label" && (!parent || getComputedStyle(parent).cursor !== style.cursor);
}

// The role of an empty element that CSS paints: an icon, or a patch of colour. Scripts make
// buttons of both, and no call tells which have a listener.
function paintedRole(element, style, box) {
  if (isTiny(box) || element.firstElementChild || shadowOf(element) || /\S/.test(element.textContent)) return "";
  const generated = ["::before", "::after"].some((pseudo) => getComputedStyle(element, pseudo).content !== "none");
  if (generated || style.content !== "normal" || style.backgroundImage !== "none" || style.maskImage !== "none") return "image";
  return style.backgroundColor !== "rgba(0, 0, 0, 0)" || parseFloat(style.borderTopWidth) > 0 ? "shape" : "";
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

  // Lists an element where its `surface` is. Gives 1 if it was listed.
  function addAt(surface, element, depth) {
    const box = mainBox(element.localName === "area" ? element : surface), seen = seenPart(surface, box);
    return seen || hidden ? add(element, describe(element), box, seen, true, depth) : 0;
  }

  // `inName` says that this text is already part of an ancestor's accessible name.
  function visit(element, depth, nesting, inName) {
    const tag = element.localName;
    if (NOT_RENDERED.has(tag) || (tag === "input" && element.type === "hidden")) return;
    if (nesting > MAX_DEPTH) cut = "depth";
    if (++visited % 256 === 0 && performance.now() > deadline) cut = "time";
    if (cut) return;
    let box = boxOf(element), role = roleOf(element, tag);
    if (!hidden && !hasArea(box) && getComputedStyle(element).display === "none") return;
    const surface = role ? surfaceOf(element) : element;
    if (surface !== element) {
      // A label or an image lists it, as the element itself may be in a hidden part of the page.
      if (surface.localName !== "label" && tag !== "area") addAt(surface, element, depth);
      return;
    }
    if (!hasArea(box) ? role || looksClickable(element, getComputedStyle(element)) : role === "link" && box[3] - box[1] > ONE_LINE) {
      box = mainBox(element);
    }
    const seen = seenPart(element, box), showing = (seen || hidden) && hasArea(box) && shows(element);
    if ((showing || !hasArea(box)) && hosts.length < MAX_HOSTS && mayHideRoot(element, tag)) hosts.push(element);
    const control = tag === "label" ? element.control : null, standsIn = control && surfaceOf(control) === element;
    if (standsIn) depth += addAt(element, control, depth);
    else if (showing || hidden) {
      if (!role && !inName) {
        const style = getComputedStyle(element);
        role = element.ariaLabel || looksClickable(element, style) ? "generic" : showing ? paintedRole(element, style, box) : "";
      }
      if (role && !(inName && (role === "image" || role === "shape"))) {
        const facts = describe(element, tag, role);
        const plain = !element.firstElementChild && !shadowOf(element) && facts.value === null;
        if (plain && !facts.name && !isFrame(tag)) [facts.name, inName] = [normalize(element.textContent), true];
        depth += add(element, facts, box, seen, showing, depth);
      }
      if (tag === "img" && showing && mapOf(element)) {
        for (const area of mapOf(element).areas) if (imageOf(area) === element) addAt(element, area, depth);
      }
      if (isFrame(tag) && showing) {
        const [left, top, zoom] = frameOrigin(element), clip = seen ? onScreen(seen) : [0, 0, 0, 0];
        const inner = { x: x + left * scale, y: y + top * scale, scale: scale * zoom, clip };
        parts.push({ frame: idOf(element), view: inner, depth });
      }
    }
    if (tag === "svg" && element.ariaHidden === "true") return; // a decorative icon
    if ((isFrame(tag) && tag !== "object") || tag === "textarea" || (role === "combobox" && tag === "select" && !hidden)) return;
    inName ||= NAMED_BY_CONTENT.has(role) ? !hasOwnName(element) : Boolean(control && !hasOwnName(control) && (standsIn || shows(control)));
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
    if (tag === "select" || tag === "textarea" || tag === "input") put((visible && valueOf(element, tag)) || "");
    else if (!isFrame(tag) || tag === "object") {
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
