// Corrections in the form that `deixis train` reads: rows of JSON Lines, with their photos beside them.

import * as store from "./store.js";
import { crc32, zip } from "./zip.js";

const checksums = new WeakMap(); // by Blob

/** Equal for texts that the model reads alike. */
export const textKey = (text) =>
  text.normalize("NFKC").toLowerCase().replace(/[\s.!?]+$/, "").trim().replace(/\s+/g, " ");

/** The boxes that were saved for this text in this photo, in its pixels. Undefined if there is no such correction. */
export async function savedBoxes(photo, text) {
  const [saved] = await alike(await store.entries(), blobsOf(photo), text);
  return saved && scaled(saved.row.boxes, saved.row, photo);
}

/** Of an index's photo the page has only the server's smaller picture, so the boxes are scaled to that. */
export async function saveCorrection(photo, text, boxes) {
  const blobs = blobsOf(photo);
  const { width, height } = photo.original ? photo : await createImageBitmap(blobs.file);
  const row = {
    image: `photos/${await fileName(photo, blobs.file)}`,
    text: text.trim().replace(/\s+/g, " "),
    boxes: scaled(boxes, photo, { width, height }),
    name: photo.name,
    width,
    height,
  };
  const earlier = await alike(await store.entries(), blobs, text);
  await store.replace(earlier.map((each) => each.row), [{ row, photo: blobs }]);
}

/** For each entry, why training must not get it, if so. Undo and earlier versions of the page can leave such rows. */
export function faults(entries) {
  const byText = Map.groupBy(entries, ({ row }) => textKey(row.text));
  const isTiny = ([x1, y1, x2, y2]) => Math.max(x2, y2) <= 1 || x2 <= x1 || y2 <= y1;
  return Promise.all(
    entries.map(async ({ row, photo }) => {
      if (row.boxes.some(isTiny)) return "Its box is too small to train on.";
      const others = await alike(byText.get(textKey(row.text)), photo, row.text);
      const differs = (other) => `${scaled(other.row.boxes, other.row, row)}` !== `${row.boxes}`;
      return others.some(differs) ? "Another correction of this text and photo contradicts it." : null;
    }),
  );
}

export function archive(entries) {
  const lines = entries.map(({ row: { image, text, boxes } }) => {
    const where = boxes.length > 1 ? { boxes } : { box: boxes[0] ?? null };
    return `${JSON.stringify({ image, text, ...where })}\n`;
  });
  const files = new Map(entries.map(({ row, photo }) => [row.image, photo.file]));
  return zip([["corrections.jsonl", new Blob(lines)], ...files]);
}

/** A new name each time, since training never writes over a model. */
export function runName(kind) {
  const local = new Date(Date.now() - 60_000 * new Date().getTimezoneOffset());
  return `${kind}-${local.toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}`;
}

/** An upload is kept byte for byte. A browser cannot show every kind of file, so the picture is kept too. */
const blobsOf = ({ original, picture }) => ({ file: original ?? picture, picture });

/** The server makes the same picture of a photo, whether it came from the disk or from a search. */
async function alike(entries, blobs, text) {
  const found = [];
  for (const entry of entries.filter(({ row }) => textKey(row.text) === textKey(text))) {
    const { file, picture } = entry.photo;
    if ((await isSame(picture, blobs.picture)) || (await isSame(file, blobs.file))) found.push(entry);
  }
  return found;
}

const isSame = async (a, b) => a === b || (a.size === b.size && (await checksum(a)) === (await checksum(b)));

const checksum = (blob) => checksums.get(blob) ?? checksums.set(blob, crc32(blob)).get(blob);

function scaled(boxes, from, to) {
  const scales = [to.width / from.width, to.height / from.height];
  return boxes.map((box) => box.map((value, index) => Math.round(100 * value * scales[index % 2]) / 100));
}

/** Safe on any file system. The checksum parts photos of one name: every pasted one is "image.png". */
async function fileName(photo, file) {
  const [, stem, ending = ""] = photo.name.split(/[/\\]/).at(-1).match(/^(.*?)(\.\w{1,5})?$/s);
  const plain = stem.toLowerCase().match(/[a-z0-9]+/g) ?? ["photo"];
  const digits = (await checksum(file)).toString(16).padStart(8, "0");
  return `${plain.join("-").slice(0, 40)}-${digits}${photo.original ? ending.toLowerCase() : ".jpg"}`;
}
