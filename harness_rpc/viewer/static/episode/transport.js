// The scrubber and its buttons.
import { notify } from "../api.js";
import { fill, h, icon, iconButton, select } from "../dom.js";
import { duration, number } from "../format.js";
import { episodeLink } from "../run/filters.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16].map((speed) => [speed, `${speed}×`]);

export function createTransport(player) {
  const play = h("button.primary.round", { onclick: () => player.toggle() });
  const scrubber = h("input.scrubber", {
    type: "range",
    "aria-label": "Step",
    oninput: () => player.go(+scrubber.value),
  });
  const [marks, place, time] = [h("div.marks"), h("output.place"), h("span.quiet.time")];
  const rejections = h("button.chip", {
    "data-verdict": "failed",
    title: "Next rejection (R)",
    onclick: nextRejection,
  });
  let [marked, wasPlaying] = [null, null];

  async function nextRejection() {
    const from = player.step;
    await player.goToRejection(true);
    if (player.step === from) player.go(player.record.marks[0]);
  }

  async function copyLink() {
    const link = new URL(episodeLink(player.at, player.step), location.href);
    await navigator.clipboard.writeText(link.href);
    notify(`Copied the link to step ${player.step}`);
  }

  player.on("move", () => {
    const { record, step, playing } = player;
    const share = (each) => (each - record.first) / (record.last - record.first || 1);
    Object.assign(scrubber, { min: record.first, max: record.last, value: step });
    scrubber.style.setProperty("--share", share(step));
    fill(place, h("b", number(step)), ` / ${number(record.last)}`);
    if (wasPlaying !== playing) {
      wasPlaying = playing;
      fill(play, icon(playing ? "pause" : "play"));
      play.ariaLabel = play.title = playing ? "Pause" : "Play";
    }
    if (marked === record) return;
    marked = record;
    const mark = (each) =>
      h("i", {
        title: `Rejected at step ${each}`,
        style: { left: `${100 * share(each)}%` },
        onclick: () => player.go(each),
      });
    fill(marks, record.marks.map(mark));
    fill(rejections, `▼ ${number(record.rejections)}`, h("span.wide-only", " rejected")).hidden =
      !record.rejections;
  });
  player.on("show", () => fill(time, `at ${duration(player.shown.seconds)}`));

  return h(
    "div.transport",
    h("div.track", marks, scrubber),
    h(
      "div.buttons",
      play,
      iconButton("back", "Previous step", () => player.go(player.step - 1)),
      iconButton("next", "Next step", () => player.go(player.step + 1)),
      place,
      time,
      h("span.spacer"),
      rejections,
      select("Speed", SPEEDS, 1, (speed) => (player.speed = +speed)),
      iconButton("link", "Copy the link to this step", copyLink),
    ),
  );
}
