// Starts the page, and shows the view that the address names.

import { offerPhotos } from "./choosing.js";
import { comparing } from "./comparing.js";
import { stopCorrecting } from "./correcting.js";
import { corrections } from "./corrections.js";
import { desk } from "./desk.js";
import { finding } from "./finding.js";
import { grouping } from "./grouping.js";
import { searching } from "./searching.js";
import { takeTokenFromLink } from "./token.js";

const VIEWS = { find: finding, compare: comparing, group: grouping, search: searching, corrections };
let view = finding;

function route() {
  takeTokenFromLink();
  const name = Object.keys(VIEWS).find((each) => location.hash === `#${each}`) ?? "find";
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.matches(`[data-views~=${name}]`);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  stopCorrecting();
  view.clear();
  view = VIEWS[name];
  view.refresh();
}

addEventListener("hashchange", route);
desk.addEventListener("change", () => view.refresh());
route();
offerPhotos();
