// A worker, live. Where it is allowed, a person starts episodes and takes the controls.
import { get, loadImage, notify, post, repeat } from "../api.js";
import { fill, h, header } from "../dom.js";
import { badge, number, rejection, table } from "../format.js";
import { kindOf } from "../kinds.js";
import { createStage } from "../stage.js";

const ENDINGS = {
  terminated: "Ended",
  step_limit: "At its step limit",
  outcome_read: "Ended by the run",
  worker_error: "Worker error",
};
const KEPT_REJECTIONS = 5;

export function livePage(root, start, signal) {
  const { profile, playable } = start;
  const stage = createStage(profile);
  const [status, instruction] = [h("span.verdict"), h("p.instruction")];
  const [place, hint] = [h("output.place"), h("span.quiet")];
  const [extras, state, outcome, rejections] = [h("div"), h("div"), h("div"), h("div")];
  const take = h("button.primary", {
    hidden: true,
    onclick: () => (control ? releaseControls() : takeControls()),
  });
  const finish = h("button", { hidden: true, onclick: score }, "End and score");
  const starter = playable && createStarter(start);
  let [frame, begun, control, shownEpisode, scoring] = [{}, {}, null, null, null];

  async function send(command) {
    const result = await post("tick", { episode: frame.episode, command });
    if (!result.reasons) return result;
    if (result.reasons.length) {
      stage.draw(null, [result]);
      rejections.prepend(rejection(result));
      rejections.children[KEPT_REJECTIONS]?.remove();
    } else stage.draw(result);
    return result;
  }

  function takeControls() {
    control = new AbortController();
    const controls = kindOf(profile).controls({
      stage,
      profile,
      joints: frame.joints,
      send,
      signal: AbortSignal.any([signal, control.signal]),
    });
    stage.element.tabIndex = 0;
    fill(hint, controls.hint);
    fill(extras, controls.element, commandField(send));
    drawStatus();
  }

  function releaseControls() {
    control?.abort();
    control = null;
    stage.element.removeAttribute("tabindex");
    [hint, extras].forEach((each) => fill(each));
    stage.draw(null);
    drawStatus();
  }

  function score() {
    scoring = frame.episode;
    post("finish", { episode: frame.episode });
  }

  function drawStatus() {
    const ours = begun.episode && begun.episode === frame.episode;
    const open = frame.episode && !frame.ending;
    const player = control ? "You play" : ours && begun.by_agent ? "The agent plays" : "Live";
    const words = open
      ? h("span.badge.live", player)
      : h("span.badge", { "data-verdict": "waiting" }, ENDINGS[frame.ending] ?? "Waiting");
    const scored = ours && begun.verdict;
    fill(status, scored ? [badge(begun.verdict), h("span.quiet", begun.reason)] : words);
    const signature = JSON.stringify(scored && begun);
    if (outcome.signature !== signature) {
      outcome.signature = signature;
      const error = begun.error && h("pre.error", begun.error);
      fill(outcome, scored && [h("h3", "Outcome"), error, begun.outcome && table(begun.outcome)]);
    }
    take.hidden = !(playable && open);
    finish.hidden = !(ours && open);
    const label = control ? "Let go" : "Take the controls";
    if (take.textContent !== label) take.textContent = label;
  }

  async function follow() {
    const update = await get("live", { serial: frame.serial ?? 0 });
    begun = update.begun;
    if (update.frame) await drawFrame(update.frame);
    const ours = begun.episode && begun.episode === frame.episode;
    if (shownEpisode !== frame.episode && frame.episode) {
      shownEpisode = frame.episode;
      releaseControls();
      fill(rejections);
    }
    if (ours && starter && starter.episode !== begun.episode) {
      starter.show(begun);
      if (!begun.by_agent && !frame.ending && !control) takeControls();
    }
    if (control && (frame.ending || frame.error)) releaseControls();
    if (ours && frame.ending && !begun.verdict && !begun.by_agent && scoring !== frame.episode)
      score();
    drawStatus();
  }

  async function drawFrame(next) {
    const withImage = async ([camera, source]) => [camera, await loadImage(source)];
    const pairs = Object.entries(next.images ?? {}).map(withImage);
    stage.show(new Map(await Promise.all(pairs)), next.error ?? "This worker has no images.");
    frame = next;
    stage.element.dataset.step = frame.step ?? "";
    if (instruction.textContent !== frame.instruction) fill(instruction, frame.instruction);
    fill(place, frame.episode && ["step ", h("b", number(frame.step))]);
    fill(state, frame.state && [h("h3", "State"), table(frame.state)]);
  }

  document.title = `${profile.name}, live · harness`;
  const about = h("details", h("summary", "The worker's profile"), table(start.profile_rows));
  const address = start.address && h("span.quiet", start.address, !playable && " · read only");
  const buttons = h("div.buttons", take, finish, hint, h("span.spacer"), place);
  const area = h("div.player-area", instruction, stage.element, h("div.transport", buttons));
  const panel = h("div.panel", starter?.element, outcome, extras, rejections, state, about);
  const top = header(h("h1", profile.name), status, h("span.spacer"), address);
  fill(root, top, h("main.episode", area, h("aside.panels", panel)));
  stage.show(new Map(), "Connecting…");
  repeat(signal, 0, follow);
}

function createStarter({ tasks, agent, address }) {
  const task = h("input", {
    type: "text",
    list: "tasks",
    placeholder: "default",
    onfocus: () => task.select(),
  });
  const seed = h("input", { type: "text", inputmode: "numeric", value: "0" });
  const begin = (by_agent) => async (event) => {
    event.target.disabled = true;
    await post("reset", { task: task.value, seed: seed.value, by_agent }).finally(
      () => (event.target.disabled = false),
    );
  };
  const options = tasks.map((each) => h("option", { value: each }));
  const starter = {
    element: h(
      "div.starter",
      h("h3", "New episode"),
      h("div.line", h("label", "Task", task), h("label", "Seed", seed)),
      h("datalist", { id: "tasks" }, options),
      h(
        "div.line",
        agent && h("button", { title: agent, onclick: begin(true) }, "Let the agent play"),
        h("button", { onclick: begin(false) }, "Play it yourself"),
      ),
      address && h("p.quiet", "This ends the episode that the worker is in."),
    ),
    show(begun) {
      [starter.episode, task.value, seed.value] = [begun.episode, begun.task, begun.seed];
    },
  };
  return starter;
}

function commandField(send) {
  const field = h("input", {
    type: "text",
    placeholder: "Any command, as JSON",
    "aria-label": "A command as JSON",
    spellcheck: "false",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    try {
      send(JSON.parse(field.value));
    } catch (error) {
      notify(error.message);
    }
  };
  return h("form.line", { onsubmit }, field, h("button", "Send"));
}
