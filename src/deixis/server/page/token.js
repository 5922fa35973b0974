// The server's token: from a link that ends in #token=..., or else asked for. It lasts as long as the tab.

import { byId } from "./dom.js";
import { recall, remember } from "./memory.js";

const LINK = "#token=";
let asking = null;
let finishAsking;

export const token = () => recall("tokens")?.[0];

/** Whether the address held one. A link may or may not have been percent-encoded, so both readings are tried. */
export function takeTokenFromLink() {
  if (!location.hash.startsWith(LINK)) return false;
  const given = location.hash.slice(LINK.length);
  const decoded = given.replace(/%[2-7][\da-f]/gi, decodeURIComponent); // a header can hold nothing but ASCII
  remember("tokens", [...new Set([decoded, given])]);
  finishAsking?.(true);
  return true;
}

/** Whether there is now another token to try. Requests that are refused together share one dialog. */
export function replaceToken() {
  const [, ...others] = recall("tokens") ?? [];
  if (others.length) {
    remember("tokens", others);
    return true;
  }
  asking ??= new Promise((resolve) => {
    const dialog = byId("token-dialog");
    finishAsking = (isEntered) => {
      asking = finishAsking = null;
      dialog.close();
      resolve(isEntered);
    };
    byId("token-refused").hidden = !token();
    byId("token").value = "";
    byId("token-form").onsubmit = (event) => {
      event.preventDefault();
      remember("tokens", [byId("token").value.trim()]);
      finishAsking(true);
    };
    dialog.oncancel = () => finishAsking(false);
    dialog.showModal();
  });
  return asking;
}
