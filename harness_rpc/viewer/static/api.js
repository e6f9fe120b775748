// Talks to the server, and tells the user when that fails.

const notice = document.getElementById("notice");
let hiding;

export function notify(text) {
  notice.textContent = text;
  notice.hidden = false;
  clearTimeout(hiding);
  hiding = setTimeout(() => (notice.hidden = true), 4000);
}

export const url = (name, query = {}) => `${name}?${new URLSearchParams(query)}`;

async function request(address, options) {
  let text = "harness is not answering. Has it stopped?";
  try {
    const response = await fetch(address, options);
    if (response.ok) return response;
    text = await response.text();
  } catch {
    // A network error: `text` already describes it.
  }
  notify(text);
  throw Object.assign(new Error(text), { expected: true });
}

export const get = async (name, query) => (await request(url(name, query))).json();

export const post = async (name, body) =>
  (await request(name, { method: "POST", body: JSON.stringify(body) })).json();

/** An image that is decoded, so that showing it never flickers. */
export async function loadImage(source) {
  const image = new Image();
  image.src = source;
  image.draggable = false;
  await image.decode();
  return image;
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Runs `task` again and again while the tab is in view, until it gives false or the page is left. */
export async function repeat(signal, milliseconds, task) {
  for (await sleep(milliseconds); !signal.aborted; await sleep(milliseconds)) {
    try {
      if (document.hidden) await sleep(250);
      else if ((await task()) === false) return;
    } catch (error) {
      if (!error.expected) throw error;
      await sleep(1000);
    }
  }
}
