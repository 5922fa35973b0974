// The ways to bring a photo: an example, the file picker, a drop, a paste, and a reload.

import { get } from "./api.js";
import { openPhoto } from "./desk.js";
import { button, byId, element, fill } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { recall, recallPhoto, remember, rememberPhoto } from "./memory.js";
import { notify } from "./notice.js";
import { Photo } from "./photo.js";

// What a file manager or a browser puts beside a copied picture: its address or its path.
const ADDRESS = /^(\w+:\/\/|\/|[a-z]:\\)/i;
const suggested = recall("suggested") ?? {}; // the text that an example put in each field, by the field's id

export function offerPhotos() {
  fill(byId("examples"), EXAMPLES.map(exampleButton));
  byId("pick").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    openFirst(target.files);
    target.value = ""; // so that the same file can be chosen again
  };
  document.addEventListener("paste", paste);
  acceptDrops();
  const source = recallPhoto().catch(() => null);
  open(source.then((kept) => kept ?? { example: EXAMPLES[0].file }));
}

/** Opens a {file} or a {hit} of the user's own. `text` goes into Find's field, once the photo is there. */
export function openSource(source, text) {
  if (text || !byId("pick").checkVisibility()) location.hash = "find";
  open(source, () => {
    if (text) byId("text").value = text;
    byId("text").focus({ preventScroll: true });
  });
}

function open(source, onOpen) {
  let example, hit;
  const read = async (signal) => {
    const given = await source;
    [example, hit] = [EXAMPLES.find(({ file }) => file === given.example), given.hit];
    if (hit) return Photo.fromHit(hit, signal);
    const file = given.file ?? new File([await get(`examples/${given.example}`, signal)], given.example);
    return Photo.fromFile(file, signal);
  };
  openPhoto(read, (photo) => {
    photo.credit = example?.credit;
    const kept = example ? { example: example.file } : hit ? { hit } : { file: new File([photo.original], photo.name) };
    rememberPhoto(kept).catch(() => notify("The browser has no room for this photo, so a reload will drop it."));
    suggest(example);
    onOpen?.();
  });
}

/** Swaps one example's texts for the next one's, or for none. What the user typed stays. */
function suggest(example) {
  const [first, second] = example?.compare ?? [];
  const texts = { text: example?.find[0], first, second, phrases: example?.group.join("\n") };
  const isSameExample = example && suggested.example === example.file;
  for (const [id, text = ""] of isSameExample ? [] : Object.entries(texts)) {
    if (["", suggested[id]].includes(byId(id).value)) byId(id).value = text;
    suggested[id] = text;
  }
  remember("suggested", Object.assign(suggested, { example: example?.file }));
  [...byId("examples").children].forEach((each, index) => (each.ariaPressed = EXAMPLES[index] === example));
  fill(byId("suggestions"), example && [...example.find, example.absent].map(suggestion));
}

function suggestion(text) {
  return button(text, {}, () => {
    byId("text").value = text;
    remember("suggested", Object.assign(suggested, { text }));
    byId("find-form").requestSubmit();
  });
}

/** A spreadsheet's cell or a document's text comes with a picture of itself, which is not what is meant. */
function paste(event) {
  const { files } = event.clipboardData;
  const text = event.clipboardData.getData("text/plain").trim();
  if (!files.length) return;
  if (!text || ADDRESS.test(text) || text.split(/[\r\n]/).includes(files[0].name)) {
    event.preventDefault();
    openFirst(files);
  } else if (!event.target.matches?.("input, textarea")) {
    [...document.querySelectorAll("[type=text], textarea")].find((field) => field.checkVisibility())?.focus();
  }
}

function openFirst([file, ...others]) {
  if (!file) return;
  if (others.length) notify(`One photo at a time: opening ${file.name}.`);
  openSource({ file });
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

function exampleButton({ file, title }) {
  const picture = element("img", { src: `examples/${file}`, alt: `Example: ${title}` });
  return button(picture, { title }, () => open({ example: file }));
}
