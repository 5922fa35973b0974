// Starts the page, and shows the view that the address names.

import { offerPhotos } from "./choosing.js";
import { comparing } from "./comparing.js";
import { pauseCorrecting } from "./correcting.js";
import { corrections } from "./corrections.js";
import { desk } from "./desk.js";
import { finding } from "./finding.js";
import { grouping } from "./grouping.js";
import { keepFields } from "./memory.js";
import { checkOffers } from "./offers.js";
import { retryAll } from "./problem.js";
import { reviewing } from "./reviewing.js";
import { searching } from "./searching.js";
import { takeTokenFromLink } from "./token.js";

const VIEWS = { find: finding, compare: comparing, group: grouping, search: searching, review: reviewing, corrections };
let name = "find";

function route() {
  if (takeTokenFromLink()) history.replaceState(null, "", `#${name}`);
  pauseCorrecting();
  VIEWS[name].clear();
  name = Object.keys(VIEWS).find((each) => location.hash === `#${each}`) ?? "find";
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.matches(`[data-views~=${name}]`);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  checkOffers();
  retryAll();
  VIEWS[name].refresh();
}

addEventListener("hashchange", route);
desk.addEventListener("change", () => ["find", "compare", "group"].includes(name) && VIEWS[name].refresh());
keepFields();
route();
offerPhotos();
