// The Search view: an index's best matches as a gallery. Choosing one opens it in Find.

import { get, post } from "./api.js";
import { boxedPicture } from "./boxes.js";
import { openSource } from "./choosing.js";
import { button, byId, element, fill } from "./dom.js";
import { Latest } from "./latest.js";
import { recall, remember } from "./memory.js";
import { problem } from "./problem.js";
import { Result } from "./result.js";
import { counted, percent } from "./widgets.js";

const [PAGE, MOST_HITS] = [24, 96];
const WHOLE_PHOTO = "whole photo"; // the label of a hit in which no one thing is meant
const result = new Result(byId("search-result"));
const loading = new Latest();
let restored = recall("search");

export const searching = {
  refresh() {
    const kept = restored;
    if (kept) run(kept.query, async () => kept.hits);
  },
  clear() {}, // the gallery stays, to come back to
};

/** More like one match in the photo on the desk. */
export function searchLike(photo, { label, xyxy }) {
  location.hash = "search";
  const body = { box: xyxy, limit: 2 * PAGE, links: true };
  run({ about: `like the ${label} in ${shortName(photo.name)}` }, (signal) => photo.ask("similar", body, signal));
}

byId("search-form").onsubmit = (event) => {
  event.preventDefault();
  const text = byId("query").value;
  search({ about: `for “${text}”`, url: "api/search", body: { text, limit: PAGE } });
};

/** A query is {about, url, body}. */
function search(query) {
  run(query, (signal) => post(query.url, { ...query.body, links: true }, signal));
}

function run(query, fetchHits) {
  restored = null;
  result.ask(async (signal) => {
    const hits = await fetchHits(signal);
    remember("search", { query, hits });
    const { about, body } = query;
    const count = `${counted(hits.length, "result")} ${about}, best first. Choose one to open it.`;
    const advice = body?.text ? "Try other words, or fewer." : "";
    byId("hit-count").textContent = hits.length ? count : `Not there. The index has nothing ${about}. ${advice}`;
    const pictures = hits.map((hit) => ({ hit, image: element("img", { alt: "" }), note: element("span") }));
    fill(byId("hits"), pictures.map((each) => card(each, body?.text)));
    byId("more-hits").hidden = !body || hits.length < body.limit || body.limit >= MOST_HITS;
    byId("more-hits").onclick = () => search({ ...query, body: { ...body, limit: body.limit + PAGE } });
    loadPictures(pictures);
  });
}

const shortName = (path) => path.split(/[/\\]/).at(-1);

function card({ hit, image, note }, text) {
  const [best] = hit.matches;
  const isWhole = best.label === WHOLE_PHOTO;
  const name = shortName(hit.image) + (hit.frame == null ? "" : `, frame ${hit.frame}`);
  const parts = [
    boxedPicture(image, hit, isWhole ? [] : hit.matches.map((match) => match.xyxy)),
    element("b", {}, `${best.label} ${percent(best.confidence)}`),
    element("span", { className: "muted" }, name),
  ];
  const like = {
    about: isWhole ? `like ${name}` : `like the ${best.label} in ${name}`,
    url: hit.similar,
    body: { box: isWhole ? null : best.xyxy, limit: PAGE },
  };
  return element(
    "li",
    {},
    button(parts, { title: hit.image }, () => openSource({ hit }, isWhole ? null : (text ?? best.label))),
    button("More like this", { className: "link" }, () => {
      result.node.focus();
      search(like);
    }),
    note,
  );
}

/** Best first and one at a time, which leaves the server free for other work. An <img> could not send the token. */
function loadPictures(pictures) {
  const missing = pictures.filter(({ image }) => !image.src);
  missing.forEach(({ note }) => fill(note));
  loading.run(
    async (signal) => {
      for (const { hit, image, note } of missing) {
        try {
          image.src = URL.createObjectURL(await get(hit.picture, signal));
          image.onload = () => URL.revokeObjectURL(image.src);
        } catch (error) {
          signal.throwIfAborted();
          // Only a missing file is this picture's own failure. Any other would meet the rest too.
          const failed = error.status === 404 ? [{ note }] : missing.filter((each) => !each.image.src);
          failed.forEach((each) => fill(each.note, problem(error, () => loadPictures(pictures))));
          if (error.status !== 404) return;
        }
      }
    },
    () => {},
  );
}
