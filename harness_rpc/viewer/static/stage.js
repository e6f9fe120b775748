// The images of one moment, side by side, with a command drawn on the first.
import { fill, h, svg } from "./dom.js";
import { kindOf } from "./kinds.js";

export function createStage(profile) {
  const element = h("div.stage");
  const views = new Map();
  const kind = kindOf(profile);
  const mainView = () => views.get("screen") ?? views.values().next().value;
  let layout = null;

  function arrange(images) {
    const sizes = [...images].map(([name, each]) => [name, each.naturalWidth, each.naturalHeight]);
    if (layout === JSON.stringify(sizes)) return;
    layout = JSON.stringify(sizes);
    views.clear();
    // Three or four cameras: one large, and the others in a column beside it.
    const lead = sizes.length === 3 || sizes.length === 4 ? sizes.length - 1 : 1;
    const columns = lead > 1 ? lead + 1 : Math.ceil(Math.sqrt(sizes.length));
    const rows = lead > 1 ? lead : Math.ceil(sizes.length / columns);
    const cells = sizes.map(([camera, width, height]) => {
      const drawing = svg("svg.drawing", { viewBox: `0 0 ${width} ${height}` });
      const caption = h("div.hud");
      const label = sizes.length > 1 && h("figcaption", camera);
      const attributes = { style: { "--ratio": width / height }, "data-camera": camera };
      const figure = h("figure", attributes, h("img"), drawing, caption, label);
      views.set(camera, { figure, drawing, caption, width, height });
      const enlarge = ({ currentTarget }) => lead > 1 && element.prepend(currentTarget);
      return h("div.camera", { onclick: enlarge }, figure);
    });
    const [, width, height] = sizes[0];
    element.style.setProperty("--columns", columns);
    element.style.setProperty("--lead", lead);
    element.style.setProperty("--ratio", (columns * width) / (rows * height));
    fill(element, cells);
  }

  return {
    element,
    /** `images` maps each camera to a decoded image. With none, `otherwise` is shown. */
    show(images, otherwise, note = null) {
      element.dataset.note = (images.size && note) || "";
      if (!images.size) {
        layout = null;
        views.clear();
        return fill(element, h("p.blank", otherwise));
      }
      arrange(images);
      for (const [camera, image] of images) {
        image.alt = `The image of ${camera}`;
        views.get(camera).figure.firstChild.replaceWith(image);
      }
    },
    /** `pointer` is where the command left the pointer, if the state says so. */
    draw(ran, refused = [], pointer = null) {
      const view = mainView();
      if (!view) return;
      const unit = view.width / (view.figure.clientWidth || view.width);
      const drawn = (attempt, place) => kind.marks(attempt, unit, place, view);
      const shapes = refused.map((each) => drawn(each));
      fill(view.drawing, svg("g.refused", shapes), ran && svg("g.ran", drawn(ran, pointer)));
      const alarm = refused.length > 0 && h("span.alarm", alarmText(refused));
      fill(view.caption, alarm, ran && kind.label(ran, profile));
    },
    /** The pixel of the image that a mouse event points at. */
    pointOf(event) {
      const view = mainView();
      const box = view.figure.getBoundingClientRect();
      const x = Math.floor(((event.clientX - box.left) / box.width) * view.width);
      return { x, y: Math.floor(((event.clientY - box.top) / box.height) * view.height) };
    },
  };
}

function alarmText(refused) {
  if (refused.some((each) => each.error)) return "Worker error";
  const checks = refused.at(-1).reasons.map(([check]) => check);
  return `Rejected: ${checks.join(", ")}`;
}
