// The ways to bring a photo: an example, the file picker, a drop and a paste.

import { getPicture } from "./api.js";
import { openPhoto } from "./desk.js";
import { byId, element, fill } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { notify } from "./notice.js";
import { Photo } from "./photo.js";

let suggested = {}; // the text that an example put in each field, by the field's id

export function offerPhotos() {
  fill(byId("examples"), EXAMPLES.map(exampleButton));
  byId("pick").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    openFirst(target.files);
    target.value = ""; // so that the same file can be chosen again
  };
  document.addEventListener("paste", (event) => {
    if (!event.clipboardData.files.length) return;
    event.preventDefault();
    openFirst(event.clipboardData.files);
  });
  acceptDrops();
  openExample(EXAMPLES[0]);
}

/** Opens a photo of the user's own, and takes away the texts that were about an example. */
export function openOwn(open) {
  if (!byId("stage").checkVisibility()) location.hash = "find";
  const onOpen = () => {
    for (const [id, text] of Object.entries(suggested)) if (byId(id).value === text) byId(id).value = "";
    suggested = {};
    markExample(null);
    byId("text").focus({ preventScroll: true });
  };
  openPhoto(open, { onOpen });
}

/** Puts a text in Find's field that outlasts the next change of photo. */
export function keepText(text) {
  delete suggested.text;
  byId("text").value = text;
}

function openFirst([file, ...others]) {
  if (!file) return;
  if (others.length) notify(`One photo at a time: opening ${file.name}.`);
  openOwn((signal) => Photo.fromFile(file, signal));
}

function acceptDrops() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragenter", (event) => (byId("drop").hidden = !hasFiles(event)));
  byId("drop").addEventListener("dragleave", () => (byId("drop").hidden = true));
  document.addEventListener("dragover", (event) => {
    if (hasFiles(event)) event.preventDefault();
  });
  document.addEventListener("drop", (event) => {
    byId("drop").hidden = true;
    if (!hasFiles(event)) return;
    event.preventDefault();
    openFirst(event.dataTransfer.files);
  });
}

function exampleButton(example) {
  const picture = element("img", { src: `examples/${example.file}`, alt: `Example: ${example.title}` });
  return element("button", { type: "button", title: example.title, onclick: () => openExample(example) }, picture);
}

function openExample(example) {
  const [first, second] = example.compare;
  suggested = { text: example.find[0], first, second, phrases: example.group.join("\n") };
  for (const [id, text] of Object.entries(suggested)) byId(id).value = text;
  const open = async (signal) => {
    const bytes = await getPicture(`examples/${example.file}`, signal);
    return Photo.fromFile(new File([bytes], example.file), signal);
  };
  openPhoto(open, { credit: example.credit, onOpen: () => markExample(example) });
}

function markExample(example) {
  [...byId("examples").children].forEach((button, index) => (button.ariaPressed = EXAMPLES[index] === example));
  fill(byId("suggestions"), example?.find.slice(1).map(suggestion));
}

function suggestion(text) {
  const onclick = () => {
    byId("text").value = suggested.text = text;
    byId("find-form").requestSubmit();
  };
  return element("button", { type: "button", onclick }, text);
}
