// A small plot for each joint: its targets and its measured values around the present step.
import { fill, h, svg } from "../dom.js";

const [WIDTH, HEIGHT] = [160, 40];
const MAX_PLOTS = 48;

export function createJointPlots(player) {
  const element = h("div.joints");
  const { joint_names: names, action_low: low, action_high: high } = player.record.profile;
  player.on("show", () => {
    const { lines, step } = player.shown;
    if (!lines.length) return;
    const x = (each) => (WIDTH * (each - lines[0].step)) / lines.length;
    const plots = names.slice(0, MAX_PLOTS).map((name, joint) => {
      const series = (key) =>
        lines
          .map((line) => [line.step, line[key]?.[joint]])
          .filter(([, value]) => Number.isFinite(value));
      const [targets, measured] = [series("targets"), series("joints")];
      const values = [...targets, ...measured].map(([, value]) => value);
      const [least, most] = [Math.min(...values), Math.max(...values)];
      // A joint at rest is a flat line, not its noise enlarged.
      const span = Math.max(most - least, (high[joint] - low[joint]) / 20) || 1;
      const y = (value) => HEIGHT / 2 - ((value - (least + most) / 2) / span) * (HEIGHT - 6);
      const points = (pairs) => pairs.map(([each, value]) => `${x(each)},${y(value)}`).join(" ");
      const [, target] = targets.find(([each]) => each === step) ?? [];
      return h(
        "div.joint",
        h("span", { title: name }, name),
        h("b", { title: "Target" }, target?.toFixed(3).replace(/^-(0\.0+)$/, "$1")),
        svg(
          "svg",
          { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" },
          svg("line.now", { x1: x(step), x2: x(step), y2: HEIGHT }),
          svg("polyline.measured", { points: points(measured) }),
          svg("polyline.target", { points: points(targets) }),
        ),
      );
    });
    const range = ` · steps ${lines[0].step} to ${lines.at(-1).step}`;
    const legend = h("p.legend", h("i.target"), "target", h("i.measured"), "measured", range);
    fill(element, plots, legend);
  });
  return element;
}
