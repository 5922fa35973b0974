// The Corrections view: what has been corrected so far, and its download.

import { boxedPicture } from "./boxes.js";
import { archive, labelled } from "./dataset.js";
import { byId, element, fill, say } from "./dom.js";
import { Latest } from "./latest.js";
import * as store from "./store.js";
import { counted } from "./widgets.js";

const listing = new Latest();
let pictureUrls = [];
let downloadUrl;

export const corrections = { refresh: list, clear() {} };

export async function saveCorrection(photo, text, boxes) {
  const { row, file } = await labelled(photo, text, boxes);
  await store.putRow(row, { file, picture: photo.picture }); // a browser cannot show every kind of file
  list();
}

function list() {
  listing.run(async (signal) => {
    const { rows, photos } = await store.readAll();
    signal.throwIfAborted();
    pictureUrls.forEach(URL.revokeObjectURL);
    const urls = new Map([...photos].map(([image, { picture }]) => [image, URL.createObjectURL(picture)]));
    pictureUrls = [...urls.values()];
    fill(byId("correction-list"), rows.map((row) => card(row, urls.get(row.image))));
    say(byId("correction-count"), rows.length ? `${rows.length}` : "");
    byId("no-corrections").hidden = rows.length > 0;
    byId("download").disabled = byId("remove-all").hidden = !rows.length;
  }, complain);
}

function card(row, src) {
  const onclick = () => change(store.removeRow(row));
  return element(
    "li",
    {},
    boxedPicture(element("img", { src, alt: "", loading: "lazy" }), row, row.boxes),
    element("b", {}, row.text),
    element("span", { className: "muted" }, row.boxes.length ? counted(row.boxes.length, "box", "boxes") : "Not there"),
    element("span", { className: "muted" }, row.name),
    element("button", { type: "button", className: "link", ariaLabel: `Remove “${row.text}”`, onclick }, "Remove"),
  );
}

function change(done) {
  byId("corrections-title").focus({ preventScroll: true }); // the pressed button is about to go
  done.then(list, complain);
}

function complain(error) {
  say(byId("corrections-problem"), error.message);
}

async function download() {
  say(byId("corrections-problem"), "");
  const zipped = await archive(await store.readAll());
  URL.revokeObjectURL(downloadUrl);
  downloadUrl = URL.createObjectURL(zipped);
  element("a", { href: downloadUrl, download: "corrections.zip" }).click();
}

byId("download").onclick = () => download().catch(complain);
byId("remove-all").onclick = () => {
  if (confirm("Remove all corrections from this browser?")) change(store.removeAll());
};
list();
