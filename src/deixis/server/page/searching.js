// The Search view: an index's best matches as a gallery. Choosing one opens it in Find.

import { get, getPicture, post } from "./api.js";
import { boxedPicture } from "./boxes.js";
import { keepText, openOwn } from "./choosing.js";
import { byId, element, fill } from "./dom.js";
import { Latest } from "./latest.js";
import { Photo } from "./photo.js";
import { Result } from "./result.js";
import { counted, percent } from "./widgets.js";

const [PAGE, MOST_HITS] = [24, 96];
const result = new Result(byId("search-result"));
const checking = new Latest();

export const searching = {
  refresh() {
    checking.run(
      async (signal) => {
        const { index } = await get("api/health", signal);
        byId("no-index").hidden = index;
        byId("search-form").hidden = !index;
      },
      (error) => result.clear(error.message),
    );
  },
  clear() {}, // the gallery stays, to come back to
};

byId("search-form").onsubmit = (event) => {
  event.preventDefault();
  search(byId("query").value, PAGE);
};

function search(text, limit) {
  result.ask(async (signal) => {
    const hits = await post("api/search", { text, limit, links: true }, signal);
    const count = `${counted(hits.length, "result")}, best first. Choose one to see why.`;
    byId("hit-count").textContent = hits.length ? count : `Not there. Nothing in the index fits “${text}”.`;
    const images = hits.map(() => element("img", { alt: "" }));
    fill(byId("hits"), hits.map((hit, index) => card(hit, images[index])));
    byId("more-hits").hidden = hits.length < limit || limit >= MOST_HITS;
    byId("more-hits").onclick = () => search(text, limit + PAGE);
    loadPictures(hits, images, signal);
  });
}

function card(hit, image) {
  const onclick = () => {
    keepText(hit.text);
    openOwn((signal) => Photo.fromHit(hit, signal));
  };
  const [best] = hit.matches;
  const name = hit.image.split(/[/\\]/).at(-1) + (hit.frame == null ? "" : `, frame ${hit.frame}`);
  const button = element(
    "button",
    { type: "button", title: hit.image, onclick },
    boxedPicture(image, hit, hit.matches.map((match) => match.xyxy)),
    element("b", {}, `${best.label} ${percent(best.confidence)}`),
    element("span", { className: "muted" }, name),
  );
  return element("li", {}, button);
}

/** Best first and one at a time, which leaves the server free for other work. An <img> could not send the token. */
async function loadPictures(hits, images, signal) {
  for (const [index, image] of images.entries()) {
    try {
      image.src = URL.createObjectURL(await getPicture(hits[index].picture, signal));
      image.onload = () => URL.revokeObjectURL(image.src);
    } catch (error) {
      if (signal.aborted) return;
      image.closest("button").append(element("span", { className: "problem" }, error.message));
    }
  }
}
