// One passing line at the foot of the page.

import { byId } from "./dom.js";

let timer;

export function notify(text, seconds = 4) {
  clearTimeout(timer);
  byId("notice").textContent = text;
  timer = setTimeout(() => byId("notice").replaceChildren(), 1000 * seconds);
}
