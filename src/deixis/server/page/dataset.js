// Corrections in the form that `deixis train` reads: rows of JSON Lines, with their photos beside them.

import { crc32, zip } from "./zip.js";

/**
 * The row and the file for one correction. An uploaded photo is kept byte for byte.
 * Of an index's photo the page has only the server's smaller picture, so the boxes are scaled to that.
 */
export async function labelled(photo, text, boxes) {
  const file = photo.original ?? photo.picture;
  const { width, height } = photo.original ? photo : await createImageBitmap(file);
  const scales = [width / photo.width, height / photo.height];
  const row = {
    image: `photos/${await fileName(photo, file)}`,
    text: text.trim().replace(/\s+/g, " "),
    boxes: boxes.map((box) => box.map((value, index) => Math.round(100 * value * scales[index % 2]) / 100)),
    name: photo.name,
    width,
    height,
  };
  return { row, file };
}

export function archive({ rows, photos }) {
  const lines = rows.map(({ image, text, boxes }) => {
    const where = boxes.length > 1 ? { boxes } : { box: boxes[0] ?? null };
    return `${JSON.stringify({ image, text, ...where })}\n`;
  });
  return zip([["corrections.jsonl", new Blob(lines)], ...[...photos].map(([image, { file }]) => [image, file])]);
}

/** Safe on any file system. The checksum parts photos of one name: every pasted one is "image.png". */
async function fileName(photo, file) {
  const [, stem, ending = ""] = photo.name.split(/[/\\]/).at(-1).match(/^(.*?)(\.\w{1,5})?$/s);
  const plain = stem.toLowerCase().match(/[a-z0-9]+/g) ?? ["photo"];
  const checksum = (await crc32(file)).toString(16).padStart(8, "0");
  return `${plain.join("-").slice(0, 40)}-${checksum}${photo.original ? ending.toLowerCase() : ".jpg"}`;
}
