// What the server offers beyond Find: an index to search, and a run to review. The styles show what fits.

import { get } from "./api.js";
import { Latest } from "./latest.js";

const checking = new Latest();

/** During an outage the page stays as it is, and whatever the user then asks says what is wrong. */
export function checkOffers() {
  checking.run(
    async (signal) => {
      const { index, review } = await get("api/health", signal);
      Object.assign(document.body.dataset, { index, review });
    },
    () => {},
  );
}
