// Corrections and their photos, kept in the browser so that closing the tab loses none.

import { database } from "./database.js";

const FORMAT = 1;
const transact = database("deixis corrections", FORMAT, { rows: { keyPath: ["image", "text"] }, photos: {} });
const tabs = new BroadcastChannel("deixis corrections");

/** Sends "change" after a change in any tab. */
export const changes = new EventTarget();
const announce = () => changes.dispatchEvent(new Event("change"));
tabs.onmessage = announce;

/**
 * Takes rows out and puts entries in, all or nothing. A photo goes with its last row.
 * An entry is a `row` {image, text, boxes, name, width, height} with its `photo` {file, picture}.
 */
export async function replace(removed, added = []) {
  await transact("readwrite", (rows, photos) => {
    for (const { image, text } of removed) rows.delete([image, text]);
    for (const { row, photo } of added) {
      rows.put(row);
      photos.put(photo, row.image);
    }
    for (const { image } of removed) {
      rows.count(IDBKeyRange.bound([image], [image, []])).onsuccess = ({ target }) => {
        if (!target.result) photos.delete(image);
      };
    }
  });
  tabs.postMessage(null);
  announce();
}

export async function entries() {
  const requests = await transact("readonly", (rows, photos) => [rows.getAll(), photos.getAllKeys(), photos.getAll()]);
  const [rows, images, blobs] = requests.map((request) => request.result);
  const photos = new Map(images.map((image, index) => [image, blobs[index]]));
  return rows.map((row) => ({ row, photo: photos.get(row.image) }));
}
