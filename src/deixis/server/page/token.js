// The server's token: from a link that ends in #token=..., or else asked for. It lasts as long as the tab.

import { byId } from "./dom.js";

const KEY = "deixis token";
let asking = null;

export const token = () => sessionStorage.getItem(KEY);

export function takeTokenFromLink() {
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (given === null) return;
  if (/^[ -~]+$/.test(given)) sessionStorage.setItem(KEY, given); // a header can hold nothing else
  history.replaceState(null, "", location.pathname);
}

/** Whether a token was entered. Requests that are refused together share one dialog. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("token-dialog");
    const finish = (entered) => {
      asking = null;
      dialog.close();
      resolve(entered);
    };
    byId("token-refused").hidden = !token();
    byId("token").value = "";
    byId("token-form").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, byId("token").value.trim());
      finish(true);
    };
    dialog.oncancel = () => finish(false);
    dialog.showModal();
  });
  return asking;
}
