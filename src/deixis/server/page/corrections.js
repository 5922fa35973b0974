// The Corrections view: what has been corrected so far, and its download.

import { boxedPicture } from "./boxes.js";
import { openSource } from "./choosing.js";
import { archive, faults, runName } from "./dataset.js";
import { button, byId, download, element, fill, say, single } from "./dom.js";
import { Latest } from "./latest.js";
import * as store from "./store.js";
import { counted } from "./widgets.js";

const listing = new Latest();
const removed = new Map(); // they keep their place, so that no other card slides under the pointer
let pictureUrls = [];
let name; // of the download and its model
let isNameUsed = false;

export const corrections = { refresh: list, clear() {} };

const keyOf = ({ row }) => JSON.stringify([row.image, row.text]);

function list() {
  listing.run(async (signal) => {
    const entries = await store.entries();
    const causes = await faults(entries);
    signal.throwIfAborted();
    for (const entry of entries) removed.delete(keyOf(entry));
    const all = [...entries.map((entry, index) => ({ ...entry, fault: causes[index] })), ...removed.values()];
    const focused = document.activeElement.closest("#correction-list li")?.dataset.key;
    pictureUrls.splice(0).forEach(URL.revokeObjectURL);
    const cards = all.sort((a, b) => keyOf(a).localeCompare(keyOf(b))).map(card);
    fill(byId("correction-list"), cards);
    cards.find((each) => each.dataset.key === focused)?.querySelector("button").focus({ preventScroll: true });
    const leftOut = causes.filter(Boolean).length;
    say(byId("correction-count"), entries.length ? `${entries.length}` : "");
    const warning = `The download leaves out ${counted(leftOut, "correction")}, marked below.`;
    say(byId("corrections-problem"), leftOut ? warning : "");
    byId("no-corrections").hidden = all.length > 0;
    byId("download").disabled = leftOut === entries.length;
    byId("remove-all").hidden = !entries.length;
  }, complain);
}

function card(entry) {
  const { row, photo, fault } = entry;
  const isRemoved = removed.has(keyOf(entry));
  const src = URL.createObjectURL(photo.picture);
  pictureUrls.push(src);
  const link = (text, action) =>
    button(text, { className: "link", ariaLabel: `${text} “${row.text}”` }, single(action));
  const open = () => openSource({ file: new File([photo.file], row.name) }, row.text);
  const what = row.boxes.length ? counted(row.boxes.length, "box", "boxes") : "Not there";
  const actions = isRemoved
    ? [link("Undo", () => store.replace([], [entry]).catch(complain))]
    : [link("Remove", () => remove([entry]).catch(complain)), link("Open", open)];
  const node = element(
    "li",
    { className: isRemoved ? "removed" : "" },
    boxedPicture(element("img", { src, alt: "", loading: "lazy" }), row, row.boxes),
    element("b", {}, row.text),
    element("span", { className: "muted" }, isRemoved ? "Removed" : what),
    element("span", { className: "muted" }, row.name),
    element("div", { className: "row" }, actions),
    fault && element("span", { className: "problem" }, `${fault} Open it and save it again, or remove it.`),
  );
  node.dataset.key = keyOf(entry);
  return node;
}

/** Undo needs copies of the files, which the browser may delete with their rows. */
async function remove(entries) {
  const copy = async (blob) => new Blob([await blob.arrayBuffer()], { type: blob.type });
  for (const { row, photo } of entries) {
    removed.set(keyOf({ row }), { row, photo: { file: await copy(photo.file), picture: await copy(photo.picture) } });
  }
  await store.replace(entries.map(({ row }) => row));
}

function complain(error) {
  say(byId("corrections-problem"), error.message);
}

function rename() {
  [name, isNameUsed] = [runName("corrections"), false];
  const train = `deixis train ${name}/corrections.jsonl --from default --out runs/${name}`;
  byId("train-commands").textContent = `unzip -o ${name}.zip -d ${name}\n${train}`;
}

async function save() {
  const entries = await store.entries();
  const causes = await faults(entries);
  if (isNameUsed) rename();
  isNameUsed = true;
  download(await archive(entries.filter((_, index) => !causes[index])), `${name}.zip`);
}

byId("download").onclick = single(() => save().catch(complain));
byId("remove-all").onclick = () => {
  if (!confirm("Remove all corrections from this browser?")) return;
  byId("corrections-title").focus({ preventScroll: true }); // the pressed button is about to go
  store.entries().then((entries) => store.replace(entries.map(({ row }) => row))).catch(complain);
};
store.changes.addEventListener("change", list);
rename();
list();
