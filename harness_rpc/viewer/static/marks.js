// A command as shapes on its image. `unit` is one CSS pixel, in the image's pixels.
import { h, svg } from "./dom.js";

const DIRECTIONS = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] };
const AT_POINTER = ["click", "scroll", "mouse_down", "mouse_up"];
// A game with more controls than this shows only those that are held.
const MAX_IDLE_KEYS = 8;

export function pointerMarks({ command, rect }, unit, pointer, { width, height }) {
  if (rect)
    return outlined("rect", {
      x: rect[0] - 4 * unit,
      y: rect[1] - 4 * unit,
      width: rect[2] + 8 * unit,
      height: rect[3] + 8 * unit,
      rx: 6 * unit,
    });
  if (!command) return [];
  const points = pointsOf(command, pointer);
  const inside = ([x, y]) => [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)];
  if (!points.length || !points.flat().every(Number.isFinite)) return [];
  const path = points.map(inside); // a rejected point beyond the edge shows at the edge
  const [at] = path;
  if (path.length > 1) return [ring(at, 7 * unit), arrow(path, unit)];
  if (command.type === "scroll") {
    const [dx, dy] = DIRECTIONS[command.direction] ?? [command.dx ?? 0, command.dy ?? 0];
    const reach = (48 * unit) / Math.hypot(dx, dy);
    const tip = [at[0] + reach * dx, at[1] + reach * dy];
    return [ring(at, 7 * unit), tip.every(Number.isFinite) ? arrow([at, tip], unit) : []];
  }
  const presses = { click: command.count ?? 1, mouse_down: 1 };
  const rings = Math.min(presses[command.type] ?? 0, 3);
  return [
    ring(at, 2 * unit),
    Array.from({ length: rings }, (_, index) => ring(at, (14 + 7 * index) * unit)),
  ];
}

/** A record has no window's place, so a point in one is known only by where the pointer went. */
function pointsOf({ type, x, y, to_x, to_y, path, window }, pointer) {
  const known = Array.isArray(pointer);
  const ends = [
    [x, y],
    [to_x, to_y],
  ];
  const points = path ?? ends.filter(([across]) => across != null);
  if (!points.length) return AT_POINTER.includes(type) && known ? [pointer] : [];
  if (!window) return points;
  if (!known) return [];
  const [dx, dy] = points.at(-1).map((value, axis) => pointer[axis] - value);
  return points.map(([across, down]) => [across + dx, down + dy]);
}

/** The mouse's motion, from the middle. Its length grows as the square root, so that small ones show. */
export function motionMarks({ command }, unit, _pointer, { width, height }) {
  const { dx = 0, dy = 0 } = command ?? {};
  const length = Math.hypot(dx, dy);
  if (!length || !Number.isFinite(length)) return [];
  const reach = (height * Math.min(0.03 + 0.018 * Math.sqrt(length), 0.45)) / length;
  const [x, y] = [width / 2, height / 2];
  const tip = [x + dx * reach, y + dy * reach];
  return [arrow([[x, y], tip], unit)];
}

/** Each shape twice: a dark outline keeps it visible on any image. */
const outlined = (tag, attributes) => [
  svg(`${tag}.casing`, { ...attributes }),
  svg(`${tag}.line`, { ...attributes }),
];

const ring = ([cx, cy], r) => outlined("circle", { cx, cy, r });

function arrow(points, unit) {
  const [[x, y], [toX, toY]] = points.slice(-2);
  const angle = Math.atan2(toY - y, toX - x);
  const barb = (turn) =>
    `${toX - 10 * unit * Math.cos(angle + turn)} ${toY - 10 * unit * Math.sin(angle + turn)}`;
  return outlined("path", {
    d: `M${points.map((point) => point.join(" ")).join("L")}M${barb(0.55)}L${toX} ${toY}L${barb(-0.55)}`,
  });
}

export function heldKeys({ command: { keys = [], buttons = [], dx, dy } }, { controls }) {
  const few = controls.keys.length + controls.buttons.length <= MAX_IDLE_KEYS;
  const caps = (all, held, suffix) =>
    (few ? all : held).map((name) => h(held.includes(name) ? "kbd.held" : "kbd", name + suffix));
  const moves = Object.entries({ dx, dy }).filter(([, value]) => value);
  const signed = (value) => `${value > 0 ? "+" : ""}${+value.toPrecision(4)}`;
  return h(
    "span.keys",
    caps(controls.keys, keys, ""),
    caps(controls.buttons, buttons, " button"),
    moves.map(([axis, value]) => h("code.words", `${axis} ${signed(value)}`)),
  );
}
