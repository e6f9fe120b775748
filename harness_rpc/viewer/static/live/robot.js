// Moving a robot: a slider for each joint. The targets travel towards the sliders a little each tick.
import { h } from "../dom.js";

const RADIANS_PER_SECOND = 1.5;
// Ticks go on this long after the targets arrive, so that the joints can catch up.
const SETTLE_SECONDS = 0.5;

export function robotControls({ profile, joints, send, signal }) {
  const { joint_names: names, action_low: low, action_high: high, control_hz: hz } = profile;
  const stride = joints
    ? Math.min(RADIANS_PER_SECOND / hz, profile.shield.max_joint_jump_rad / 2)
    : Infinity;
  const grippers = profile.groups.map((group) => group.gripper);
  let targets = names.map((_, index) =>
    Math.min(Math.max(joints?.[index] ?? 0, low[index]), high[index]),
  );
  let goals = [...targets];
  let [running, ticksLeft] = [false, 0];

  const rows = names.map((name, index) => {
    const value = h("b");
    const step = (high[index] - low[index]) / 200;
    const slider = h("input", {
      type: "range",
      min: low[index],
      max: high[index],
      step,
      "aria-label": name,
      oninput: () => aim(index, +slider.value),
    });
    const show = () => (value.textContent = (slider.value = goals[index]).toFixed(3));
    show();
    return { show, element: h("label", h("span", name), value, slider) };
  });

  async function aim(index, goal) {
    goals[index] = goal;
    rows[index].show();
    ticksLeft = Math.ceil(SETTLE_SECONDS * hz);
    if (running) return;
    running = true;
    try {
      while (ticksLeft > 0 && !signal.aborted) await advance();
    } finally {
      running = false;
    }
  }

  async function advance() {
    const next = targets.map((target, index) => {
      const way = goals[index] - target;
      return Math.abs(way) <= stride || grippers.includes(names[index])
        ? goals[index]
        : target + stride * Math.sign(way);
    });
    const { ended, reasons } = await send(next);
    if (ended || reasons.length) {
      [goals, ticksLeft] = [[...targets], 0];
      return rows.forEach((row) => row.show());
    }
    targets = next;
    if (next.every((target, index) => target === goals[index])) ticksLeft--;
  }

  const sliders = rows.map((row) => row.element);
  const hint = "Drag a slider, or move it with the arrow keys.";
  return { hint, element: h("div.sliders", sliders) };
}
