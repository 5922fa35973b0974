// What a tab keeps over a reload: its fields, drafts and search, and the photo on its desk.

import { database } from "./database.js";

const KEPT_MS = 24 * 3600 * 1000; // a tab cannot tell when it closes, so its photo is dropped by a later visit
const transact = database("deixis tabs", 1, { photos: {} });

export const recall = (key) => JSON.parse(sessionStorage.getItem(`deixis ${key}`) ?? "null");

export const remember = (key, value) => sessionStorage.setItem(`deixis ${key}`, JSON.stringify(value ?? null));

/** Restores the fields that are marked `data-kept`, and notes them whenever the page may go. */
export function keepFields() {
  const fields = [...document.querySelectorAll("[data-kept]")];
  const property = (field) => (field.type === "checkbox" ? "checked" : "value");
  const kept = recall("fields") ?? {};
  for (const field of fields) if (field.id in kept) field[property(field)] = kept[field.id];
  const note = () => remember("fields", Object.fromEntries(fields.map((each) => [each.id, each[property(each)]])));
  addEventListener("pagehide", note);
  document.addEventListener("visibilitychange", note);
}

/** A source is {example}, {hit} or {file}. A file is too large for the tab's own storage, which holds its key. */
export async function rememberPhoto({ file, ...source }) {
  const [before, key] = [recall("photo")?.key, file && [Date.now(), Math.random()]];
  remember("photo", { ...source, key });
  await transact("readwrite", (photos) => {
    if (file) photos.put(file, key);
    if (before) photos.delete(before);
    photos.delete(IDBKeyRange.upperBound([Date.now() - KEPT_MS]));
  });
}

/** Null if there is none, or its file is gone. */
export async function recallPhoto() {
  const source = recall("photo");
  if (!source?.key) return source;
  const { result: file } = await transact("readonly", (photos) => photos.get(source.key));
  return file ? { file } : null;
}
