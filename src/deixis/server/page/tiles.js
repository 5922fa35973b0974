// Regions as a sheet of small pictures. They are radio buttons, so the arrow keys move among them.

import { crop } from "./boxes.js";
import { element } from "./dom.js";
import * as stage from "./stage.js";

/** `order` holds indices of `regions`, and `describe` and `onChoose` take one. */
export function tiles(photo, regions, order, describe, onChoose) {
  let chosen = null;
  const tile = (region) => {
    const { xyxy } = regions[region];
    const onchange = () => {
      chosen = xyxy;
      onChoose(region);
    };
    const radio = element("input", { type: "radio", name: "region", ariaLabel: describe(region), onchange });
    const pointing = { onpointerenter: () => stage.pointAt(xyxy), onpointerleave: () => stage.pointAt(chosen) };
    return element("label", { title: describe(region), ...pointing }, radio, crop(photo, xyxy));
  };
  return element("div", { className: "tiles", role: "radiogroup", ariaLabel: "Regions" }, order.map(tile));
}
