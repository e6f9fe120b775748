// What an element is called, what it holds and what can be done with it, after ARIA.

const MAX_CHARS = 2000;
const words = (text) => new Set(text.split(" "));
const normalize = (text) => (text ?? "").slice(0, 4 * MAX_CHARS).replace(/\s+/g, " ").trim().slice(0, MAX_CHARS);

const ROLES = new Map(Object.entries({
  button: "button", summary: "button", textarea: "textbox", option: "option", img: "image",
  svg: "image", canvas: "canvas", video: "video", audio: "audio", iframe: "frame", frame: "frame",
  object: "frame", embed: "frame", area: "link", output: "status", menu: "list", search: "search",
  h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading",
  nav: "navigation", main: "main", form: "form", dialog: "dialog", article: "article",
  fieldset: "group", ul: "list", ol: "list", li: "listitem", table: "table", tr: "row",
  td: "cell", th: "columnheader", progress: "progressbar", meter: "meter",
  circle: "shape", ellipse: "shape", rect: "shape", polygon: "shape", path: "shape",
  line: "shape", polyline: "shape", image: "image",
}));
const INPUT_ROLES = new Map(Object.entries({
  button: "button", submit: "button", reset: "button", image: "button", file: "button",
  checkbox: "checkbox", radio: "radio", range: "slider", number: "spinbutton", search: "searchbox",
}));
const NOT_RENDERED = words("head script style template noscript datalist defs title desc");
const NAMED_BY_CONTENT = words("button link heading option tab menuitem menuitemcheckbox menuitemradio checkbox radio switch");
const TOGGLES = words("checkbox switch menuitemcheckbox");
const CHOICES = words("radio option tab menuitemradio treeitem");
const CONTROLS = words("button link menuitem textbox searchbox combobox listbox slider spinbutton generic canvas shape");
const NOT_TYPED = words("date time datetime-local month week range color");
const BUTTON_LABELS = { submit: "Submit", image: "Submit", reset: "Reset", file: "Choose File" };
const NO_VALUE = words("button submit reset image file checkbox radio");

// Closed shadow roots, which only DevTools can hand over.
const closedRoots = new WeakMap();
const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

// Children and parents as they are drawn, through shadow roots and slots.
function childrenOf(element) {
  const slotted = element.localName === "slot" ? element.assignedNodes() : [];
  if (slotted.length) return slotted;
  // Several times faster than going through `childNodes`.
  const children = [];
  for (let child = (shadowOf(element) ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}
const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
function isEditor(element) {
  if (!element.isContentEditable) return Boolean(element.editContext);
  return document.designMode === "on" ? element === document.body : !element.parentElement?.isContentEditable;
}
const isFileInput = (element) => element.localName === "input" && element.type === "file";
const hasOwnName = (element) => Boolean(element.ariaLabel) || element.hasAttribute("aria-labelledby");

// `checkVisibility` is false for all that has no box of its own.
const isRendered = (element) =>
  element.checkVisibility() || (getComputedStyle(element).display === "contents" && isRendered(parentOf(element)));
const shows = (element) =>
  element.checkVisibility({ visibilityProperty: true }) || (getComputedStyle(element).visibility === "visible" && isRendered(element));

function roleOf(element, tag) {
  const given = element.getAttribute("role")?.trim().split(/\s+/)[0];
  if (given && given !== "presentation" && given !== "none") {
    return given === "img" ? "image" : given.slice(0, 40);
  }
  if (tag === "input") return element.list && !NOT_TYPED.has(element.type) ? "combobox" : (INPUT_ROLES.get(element.type) ?? "textbox");
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (tag === "a" && (element.hasAttribute("href") || element.hasAttribute("xlink:href"))) return "link";
  if (tag === "th" && (element.scope ? element.scope.startsWith("row") : element.parentElement?.querySelector(":scope > td:not(:empty)"))) return "rowheader";
  return ROLES.get(tag) ?? (isEditor(element) ? "textbox" : "");
}

const svgTitle = (element) => (element instanceof SVGElement && element.querySelector(":scope > title")?.textContent) || "";

// The words that CSS puts before and after an element. An icon font's glyphs are none.
function generatedText(element) {
  const strings = ["::before", "::after"].map((pseudo) => getComputedStyle(element, pseudo).content.match(/^"(.*)"$/)?.[1] ?? "");
  return strings.join(" ").replace(/\p{Private_Use}/gu, "");
}

function contentOf(element, depth = 0) {
  let text = "";
  for (const child of childrenOf(element)) {
    if (child.nodeType === Node.TEXT_NODE) text += child.data;
    else if (child.nodeType === Node.ELEMENT_NODE && depth < 50) {
      const tag = child.localName, { display, visibility } = getComputedStyle(child);
      if (NOT_RENDERED.has(tag) || tag === "select" || tag === "textarea") continue;
      if (display === "none" || visibility !== "visible" || child.ariaHidden === "true") continue;
      const inner = child.ariaLabel ?? child.getAttribute("alt") ?? (svgTitle(child) || contentOf(child, depth + 1));
      text += display === "inline" && tag !== "br" && tag !== "img" ? inner : ` ${inner} `;
    }
    if (text.length > 4 * MAX_CHARS) break;
  }
  return text;
}

// `element.labels` searches the whole document for each element. This lasts for one call.
const labelsIn = new Map();
function labelsOf(element, root) {
  if (!labelsIn.has(root)) labelsIn.set(root, Map.groupBy(root.querySelectorAll("label"), (label) => label.control));
  return labelsIn.get(root).get(element);
}

function nameOf(element, tag, role) {
  const root = element.getRootNode();
  const labels = element.getAttribute("aria-labelledby")?.split(/\s+/).map((id) => root.getElementById(id));
  const of = (elements) => normalize([...(elements ?? [])].filter(Boolean).map((each) => contentOf(each)).join(" "));
  return (
    of(labels) ||
    normalize(element.ariaLabel) ||
    (tag !== "button" && of(labelsOf(element, root))) ||
    (tag === "input" && role === "button" && normalize((!isFileInput(element) && element.value) || element.alt || element.title || BUTTON_LABELS[element.type])) ||
    (tag === "option" && normalize(element.label)) ||
    (tag === "fieldset" && of([element.querySelector("legend")])) ||
    (NAMED_BY_CONTENT.has(role) && (normalize(contentOf(element)) || normalize(generatedText(element)))) ||
    normalize(svgTitle(element)) ||
    normalize(element.getAttribute("alt") || element.getAttribute("title") || element.getAttribute("placeholder"))
  );
}

function valueOf(element, tag) {
  if (tag === "select") return [...element.selectedOptions].map((option) => option.label).join(", ");
  if (isFileInput(element)) return [...element.files].map((file) => file.name).join(", ") || null;
  if (tag === "textarea" && surfaceOf(element) !== element) return null; // the editor holds the text
  if (tag === "input" && NO_VALUE.has(element.type)) return null;
  if (tag === "input" && element.type === "password") return "•".repeat(Math.min(element.value.length, MAX_CHARS));
  if (tag === "input" || tag === "textarea" || tag === "progress" || tag === "meter") {
    return String(element.value).slice(0, 10 * MAX_CHARS);
  }
  return isEditor(element) ? element.innerText.slice(0, 10 * MAX_CHARS) : element.ariaValueNow;
}

// True, false, or null for what neither opens nor closes.
function expanded(element, tag) {
  if (tag === "summary") return Boolean(element.parentElement?.open);
  if (tag === "select") return element.multiple || element.size > 1 ? null : false;
  return element.ariaExpanded === null ? null : element.ariaExpanded === "true";
}

function statesOf(element, tag) {
  const states = [], open = expanded(element, tag);
  if (element.getRootNode().activeElement === element) states.push("focused");
  if (element.checked === true || element.ariaChecked === "true") states.push("checked");
  if (element.selected === true || element.ariaSelected === "true") states.push("selected");
  if (element.ariaPressed === "true") states.push("pressed");
  if (open !== null) states.push(open ? "expanded" : "collapsed");
  if (element.matches(":disabled") || element.ariaDisabled === "true") states.push("disabled");
  if (element.readOnly === true) states.push("readonly");
  if (element.required === true) states.push("required");
  if (element.ariaInvalid === "true" || element.matches(":user-invalid")) states.push("invalid");
  return states;
}

function actionsOf(element, tag, role, states) {
  if (states.includes("disabled")) return ["scroll_into_view"];
  const actions = ["click"];
  if (CONTROLS.has(role)) actions.push("invoke");
  if (TOGGLES.has(role) || element.ariaPressed !== null) actions.push("toggle");
  if (CHOICES.has(role) || tag === "select") actions.push("select");
  if (states.includes("expanded") || states.includes("collapsed")) actions.push("expand", "collapse");
  const holdsText = tag === "textarea" || (tag === "input" && !NO_VALUE.has(element.type)) || isEditor(element);
  if (tag === "select" || (holdsText && !states.includes("readonly"))) actions.push("set_value");
  if (isFileInput(element)) actions.push("upload");
  actions.push("scroll_into_view");
  return actions;
}

function describe(element, tag = element.localName, role = roleOf(element, tag) || "generic") {
  const states = statesOf(element, tag);
  const [name, value] = [nameOf(element, tag, role), valueOf(element, tag)];
  return { role, name, value, states, actions: actionsOf(element, tag, role, states) };
}

const describeText = (text) => ({ role: "text", name: normalize(text), states: [], actions: ["click", "scroll_into_view"] });
