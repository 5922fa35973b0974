// Corrections and their photos, kept in the browser so that closing the tab loses none.

const FORMAT = 1;
let database;

/** A row is {image, text, boxes, name, width, height}. A later one replaces one with the same image and text. */
export const putRow = (row, photo) =>
  transact("readwrite", (rows, photos) => {
    rows.put(row);
    photos.put(photo, row.image);
  });

/** A photo goes with its last row. */
export const removeRow = ({ image, text }) =>
  transact("readwrite", (rows, photos) => {
    rows.delete([image, text]);
    rows.count(IDBKeyRange.bound([image], [image, []])).onsuccess = ({ target }) => {
      if (!target.result) photos.delete(image);
    };
  });

export const removeAll = () => transact("readwrite", (...stores) => stores.forEach((store) => store.clear()));

/** The rows, and a Map of their photos by image. */
export async function readAll() {
  const requests = await transact("readonly", (rows, photos) => [rows.getAll(), photos.getAllKeys(), photos.getAll()]);
  const [rows, images, blobs] = requests.map((request) => request.result);
  return { rows, photos: new Map(images.map((image, index) => [image, blobs[index]])) };
}

async function transact(mode, use) {
  const transaction = (await (database ??= open())).transaction(["rows", "photos"], mode);
  const result = use(transaction.objectStore("rows"), transaction.objectStore("photos"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(result);
    transaction.onabort = () => reject(transaction.error);
  });
}

function open() {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("deixis corrections", FORMAT);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("rows", { keyPath: ["image", "text"] });
      request.result.createObjectStore("photos");
    };
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
