// IndexedDB, with promises.

/**
 * `stores` has the options of each store, by name. Gives a function that calls `use` with those stores in one
 * transaction, and resolves to its result once that is complete.
 */
export function database(name, version, stores) {
  let opened;
  const open = () =>
    new Promise((resolve, reject) => {
      const request = indexedDB.open(name, version);
      request.onupgradeneeded = () =>
        Object.entries(stores).forEach((each) => request.result.createObjectStore(...each));
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  return async (mode, use) => {
    const transaction = (await (opened ??= open())).transaction(Object.keys(stores), mode);
    const result = use(...Object.keys(stores).map((store) => transaction.objectStore(store)));
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(result);
      transaction.onabort = () => reject(transaction.error);
    });
  };
}
