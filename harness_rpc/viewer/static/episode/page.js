// One episode: its images and scrubber beside its panels. It follows one that is being played.
import { get, repeat } from "../api.js";
import { fill, h, header, icon, labelled } from "../dom.js";
import { badge, taskName } from "../format.js";
import { kindOf } from "../kinds.js";
import { createPanels } from "../panels/tabs.js";
import { episodeLink, runLink } from "../run/filters.js";
import { surroundings } from "../run/page.js";
import { createStage } from "../stage.js";
import { createJointPlots } from "./joints.js";
import { Player } from "./player.js";
import { createShortcuts } from "./shortcuts.js";
import { createTransport } from "./transport.js";

// Browsers limit how often a page may rewrite its address.
const LINK_MILLISECONDS = 250;
const OPEN = ["started", "waiting"];

export async function episodePage(root, { at, step, inRun, signal }) {
  let episode = await get("episode", { at });
  if (signal.aborted) return null;
  const page = { player: null, panels: null, links: {} };
  const [crumb, verdict, neighbours] = [h("span.crumb"), h("span.verdict"), h("nav")];
  const main = h("main.episode");
  const title = `${taskName(episode.task)} · seed ${episode.seed}`;
  document.title = `${title} · harness`;
  const keys = createShortcuts(page, signal);
  fill(root, header(crumb, h("h1", title), verdict, h("span.spacer"), keys, neighbours), main);

  function update() {
    const { record, reason } = episode;
    fill(verdict, badge(episode.verdict), reason && h("span.quiet", { title: reason }, reason));
    if (page.player && record) page.player.grow(record);
    else if (record || !page.panels) build();
    page.panels.update(episode);
  }

  function build() {
    const { record } = episode;
    page.player = record && new Player(at, record, signal);
    page.panels = createPanels(at, page.player, signal);
    main.classList.toggle("alone", !record);
    fill(main, record && createPlayerArea(page.player), page.panels.element);
    page.player?.seek(step ?? (OPEN.includes(episode.verdict) ? Infinity : -Infinity));
  }

  update();
  if (inRun) {
    surroundings(at).then(({ name, previous, next }) => {
      page.links = {
        run: runLink(),
        previous: previous && episodeLink(previous),
        next: next && episodeLink(next),
      };
      const link = (href, name, label) =>
        h("a.plain", { href, ...labelled(label), "aria-disabled": !href && "true" }, icon(name));
      fill(crumb, h("a", { href: page.links.run }, name), "/");
      fill(
        neighbours,
        link(page.links.previous, "back", "Previous episode"),
        link(page.links.next, "next", "Next episode"),
      );
    });
  }
  repeat(signal, 700, async () => {
    if (!OPEN.includes(episode.verdict)) return false;
    const latest = await get("episode", { at });
    if (JSON.stringify(latest) === JSON.stringify(episode)) return;
    episode = latest;
    update();
  });
  return { seek: (wanted) => page.player?.go(wanted) };
}

function createPlayerArea(player) {
  const { profile, instruction } = player.record;
  const stage = createStage(profile);
  let linking = null;

  function writeLink() {
    linking = null;
    if (!player.signal.aborted) history.replaceState(null, "", episodeLink(player.at, player.step));
  }

  player.on("move", () => (linking ??= setTimeout(writeLink, LINK_MILLISECONDS)));
  player.on("show", () => {
    const { images, image_error, image_note, ran, refused, pointer, step } = player.shown;
    stage.show(images, image_error ?? image_note ?? "This record has no images.", image_note);
    stage.draw(ran, refused, pointer);
    stage.element.dataset.step = step;
  });
  return h(
    "div.player-area",
    instruction && h("p.instruction", instruction),
    stage.element,
    createTransport(player),
    kindOf(profile).plotsJoints && createJointPlots(player),
  );
}
