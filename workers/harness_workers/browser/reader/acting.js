// What acting on one element needs: whether it can be done, where to click, and values to set.

function nodeOf(id) {
  const node = nodes.get(id)?.deref();
  return node?.isConnected ? node : null;
}
const elementOf = (node) => (node.nodeType === Node.ELEMENT_NODE ? node : parentOf(node));
const listOf = (element) => (element.localName === "option" ? element.closest("select") : null);

// The element that would take a click at this point, unless the click would reach `element`.
function coverOf(element, x, y) {
  let top = document.elementFromPoint(x, y);
  for (let inner; top && (inner = shadowOf(top)?.elementFromPoint(x, y)) && inner !== top; ) top = inner;
  for (let each = top; each; each = parentOf(each)) {
    if (each === element || each.control === element) return null;
  }
  // A hit on an ancestor counts: slotted text and `pointer-events: none` are hit that way.
  for (let each = element; each; each = parentOf(each)) if (each === top) return null;
  return top ? `<${top.localName}> ${JSON.stringify(normalize(contentOf(top)).slice(0, 40))}` : "the edge of the page";
}

// Gives { point } where a click reaches the node, else { cover }: null if it is out of view.
function clickPoint({ id }) {
  const node = nodeOf(id), clip = makeClipFunction(viewport())(node);
  let cover = null;
  for (const piece of [...measurable(node).getClientRects()].slice(0, 10)) {
    const box = intersect(edges(piece), clip);
    if (!hasArea(box)) continue;
    for (const [across, down] of [[0.5, 0.5], [0.2, 0.2], [0.8, 0.8], [0.8, 0.2], [0.2, 0.8]]) {
      const point = [box[0] + (box[2] - box[0]) * across, box[1] + (box[3] - box[1]) * down];
      if (!(cover = coverOf(elementOf(node), ...point))) return { point };
    }
  }
  return { cover };
}

// Turns a point of a frame's document into one of this document.
function toParentPoint({ id, point }) {
  const frame = nodeOf(id), [x, y, scale] = frameOrigin(frame);
  point = [x + point[0] * scale, y + point[1] * scale];
  return { point, cover: coverOf(frame, ...point) };
}

function optionFor(select, value) {
  const options = [...select.options].filter((option) => !option.matches(":disabled"));
  const lowerCased = (text) => normalize(text).toLowerCase();
  return (
    options.find((option) => option.label === value) ??
    options.find((option) => option.value === value) ??
    options.find((option) => lowerCased(option.label) === lowerCased(value))
  );
}

// Why the element would not keep this value, if it would not.
function valueProblem(element, value) {
  if (element.localName === "select") {
    const labels = [...element.options].slice(0, 50).map((option) => option.label);
    return optionFor(element, value) ? null : `has no such option; it has ${JSON.stringify(labels)}`;
  }
  if (element.localName !== "input" || !(NOT_TYPED.has(element.type) || element.type === "number")) return null;
  const trial = element.cloneNode();
  trial.value = value;
  const kept = trial.value === value.toLowerCase() || trial.value === value;
  return kept ? null : `is an input of type ${element.type} and can't hold this value`;
}

function inspect({ id, value }) {
  const node = nodeOf(id);
  if (!node) return null;
  const element = elementOf(node), select = listOf(element);
  const facts = node === element ? describe(element) : describeText(node.data);
  facts.showing = select ? shows(select) : node === element ? shows(element) : showsText(element);
  facts.native = select ? "option" : node === element && element.localName === "select" ? "select" : "";
  facts.valueProblem = value === null ? null : valueProblem(element, value);
  return facts;
}

function scrollToNode({ id }) {
  const node = nodeOf(id), element = elementOf(node);
  const how = { block: "center", inline: "center", behavior: "instant" };
  (listOf(element) && !shows(element) ? listOf(element) : element).scrollIntoView(how);
  // Text in a tall element may still be out of view.
  const box = boxOf(node);
  if (node !== element && !hasArea(intersect(box, viewport()))) scrollBy({ top: box[1] - innerHeight / 2, behavior: "instant" });
}

function fireChangeEvents(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

// Takes an option, or a select and a value. `toggle` deselects it in a multiple select.
function choose({ id, value, toggle }) {
  const element = nodeOf(id), select = listOf(element) ?? element;
  const option = element === select ? optionFor(select, value) : element;
  const selected = !(toggle && select.multiple && option.selected);
  select.focus();
  if (option.selected === selected) return;
  option.selected = selected;
  fireChangeEvents(select);
}

// Sets a value that can't be typed, and gives false. Otherwise selects the text for typing over and
// gives true, or null if the element takes no focus.
function prepareValue({ id, value }) {
  const element = nodeOf(id);
  element.focus();
  if (element.localName === "input" && NOT_TYPED.has(element.type)) {
    element.value = value;
    fireChangeEvents(element);
    return false;
  }
  if (element.getRootNode().activeElement !== element) return null;
  if (element.isContentEditable) getSelection().selectAllChildren(element);
  else element.select();
  return true;
}

// The title, and the open select list or else the frame that may hold one.
function probe() {
  let focus = document.activeElement;
  while (focus && shadowOf(focus)?.activeElement) focus = shadowOf(focus).activeElement;
  const found = { title: normalize(document.title) };
  if (focus && isFrame(focus.localName)) found.frame = idOf(focus);
  // With `base-select` the page draws the list itself.
  if (focus?.localName === "select" && focus.matches(":open") && getComputedStyle(focus, "::picker(select)").appearance !== "base-select") {
    const options = [...focus.options].filter((option) => !option.hidden).slice(0, 20000);
    found.list = { id: idOf(focus), box: boxOf(focus), options: options.map((option) => ({ id: idOf(option), ...describe(option) })) };
  }
  return found;
}

const calls = { list, read, clickPoint, toParentPoint, inspect, scrollToNode, choose, prepareValue, probe };
return {
  nodeOf,
  takeHosts,
  addClosedRoot: (root) => void closedRoots.set(root.host, root),
  // One string crosses to the worker many times faster than the same data as objects.
  call(name, parameters, firstFreeId) {
    nextId = firstFreeId;
    labelsIn.clear();
    const result = calls[name](parameters) ?? null;
    return JSON.stringify([result, nextId]);
  },
};
