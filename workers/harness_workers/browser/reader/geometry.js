// Where a person sees a node, which is not always at its own box.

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

function union(boxes) {
  const extreme = (pick, edge) => pick(...boxes.map((box) => box[edge]));
  return boxes.length ? [extreme(Math.min, 0), extreme(Math.min, 1), extreme(Math.max, 2), extreme(Math.max, 3)] : [0, 0, 0, 0];
}

// The boxes of a node's lines. For an element with no area, those of what it holds or draws.
function piecesOf(node, depth = 0) {
  if (node.localName === "area") return areaPieces(node);
  if (node.nodeType !== Node.ELEMENT_NODE && node.nodeType !== Node.TEXT_NODE) return [];
  const own = [...measurable(node).getClientRects()].slice(0, 50).map(edges).filter(hasArea);
  if (own.length || node.nodeType === Node.TEXT_NODE || depth > 5) return own;
  const { display, overflow } = getComputedStyle(node);
  if (display === "none" || (overflow !== "visible" && display !== "contents" && display !== "inline")) return [];
  return [...pseudoPieces(node), ...childrenOf(node).slice(0, 50).flatMap((child) => piecesOf(child, depth + 1))].slice(0, 50);
}

// No call measures ::before or ::after, but a positioned one's style says where it is.
function pseudoPieces(element) {
  return ["::before", "::after"].flatMap((pseudo) => {
    const style = getComputedStyle(element, pseudo);
    if (style.content === "none" || style.position !== "absolute") return [];
    const block = getComputedStyle(element).position === "static" ? element.offsetParent : element;
    if (!block) return [];
    const [x, y] = boxOf(block), left = x + block.clientLeft + parseFloat(style.left), top = y + block.clientTop + parseFloat(style.top);
    return [[left, top, left + parseFloat(style.width), top + parseFloat(style.height)]].filter(hasArea);
  });
}

const mapOf = (image) => image.useMap && image.getRootNode().querySelector(`map[name="${CSS.escape(image.useMap.slice(1))}"]`);
const imageOf = (area) => [...area.getRootNode().querySelectorAll("img[usemap]")].find((image) => mapOf(image)?.contains(area) && shows(image));

function areaPieces(area) {
  const image = imageOf(area), numbers = area.coords.split(/[\s,]+/).filter(Boolean).map(Number);
  if (!image) return [];
  const whole = boxOf(image), [x, y, radius] = numbers, shape = area.shape.toLowerCase();
  const corners = shape.startsWith("circ") ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const points = corners.flatMap((each, at) => (at % 2 ? [] : [[whole[0] + each, whole[1] + corners[at + 1]]]));
  return [shape === "default" ? whole : intersect(whole, union(points.map((point) => [...point, ...point])))].filter(hasArea);
}

// One box whose centre is on the element, even if it is a link that wraps onto a second line.
function mainBox(element) {
  const pieces = piecesOf(element), all = union(pieces), x = (all[0] + all[2]) / 2, y = (all[1] + all[3]) / 2;
  if (!pieces.length || pieces.some((box) => box[0] <= x && x < box[2] && box[1] <= y && y < box[3])) return all;
  const area = (box) => (box[2] - box[0]) * (box[3] - box[1]);
  return pieces.reduce((best, box) => (area(box) > area(best) ? box : best));
}

const TINY = 4;
const isTiny = (box) => box[2] - box[0] < TINY || box[3] - box[1] < TINY;

// Whether a control is hidden in one of the ways that leave it working.
function isConcealed(control) {
  const box = boxOf(control), { clip, clipPath, opacity } = getComputedStyle(control), parent = parentOf(control);
  const offPage = box[2] + scrollX <= 0 || box[3] + scrollY <= 0 || box[0] + scrollX >= document.documentElement.scrollWidth;
  const clipped = clip !== "auto" || clipPath !== "none" || (getComputedStyle(parent).overflow !== "visible" && isTiny(intersect(box, boxOf(parent))) && parent.scrollHeight <= parent.clientHeight + 40);
  return !shows(control) || isTiny(box) || offPage || clipped || opacity === "0";
}

const LABEL_PRESSES = words("checkbox radio file color");

// What a person sees and clicks in an element's place: a styled checkbox's label, the code editor
// around a concealed textarea, or an area's image. For most elements it is the element itself.
function surfaceOf(element) {
  const tag = element.localName;
  if (tag === "area") return imageOf(element) ?? element;
  if (tag === "input" && LABEL_PRESSES.has(element.type)) {
    const labels = labelsOf(element, element.getRootNode());
    return (labels && isConcealed(element) && labels.find((label) => shows(label) && !isTiny(mainBox(label)))) || element;
  }
  const takesKeys = (tag === "textarea" && !element.readOnly && element.ariaHidden !== "true") || element.editContext;
  if (takesKeys && element.tabIndex >= 0 && shows(element) && isConcealed(element)) {
    const editor = [parentOf(element), parentOf(parentOf(element))].find((each) => each && !isTiny(boxOf(each)));
    if (editor && !editor.contains(document.body)) return editor;
  }
  return element;
}
