// One step of reasoning, drawn over the photo.

import { rectangle } from "./boxes.js";
import { shape } from "./dom.js";

const TIP_GAP = 6; // screen pixels

/**
 * `lights` are {xyxy, share}, `outlines` are boxes, and `arrows` are {curve, width, colour}.
 * `scale` is screen pixels for each of the photo's.
 */
export function drawOverlay({ lights, outlines, arrows }, scale) {
  const onScreen = (values) => values.map((value) => value * scale);
  const whole = { width: "100%", height: "100%" };
  const holes = lights // the root keeps a light region visible
    .toSorted((a, b) => a.share - b.share)
    .map(({ xyxy, share }) => rectangle(onScreen(xyxy), { fill: `hsl(0 0% ${100 * (1 - Math.sqrt(share))}%)` }));
  return [
    shape("mask", { id: "unlit" }, shape("rect", { ...whole, fill: "white" }), ...holes),
    shape("rect", { ...whole, class: "shade", mask: "url(#unlit)" }),
    ...outlines.map((xyxy) => rectangle(onScreen(xyxy), { class: "outline" })),
    ...arrows.toReversed().map(({ curve, ...look }) => arrow(curve.map(onScreen), look)),
  ];
}

function arrow([start, control, [x, y]], { width, colour }) {
  const angle = Math.atan2(y - control[1], x - control[0]);
  const back = (distance, aside = 0) => [
    x - distance * Math.cos(angle) + aside * Math.sin(angle),
    y - distance * Math.sin(angle) - aside * Math.cos(angle),
  ];
  const head = 6 + 1.5 * width;
  const base = TIP_GAP + head;
  return shape(
    "g",
    { class: "arrow", color: colour },
    shape("path", { d: `M ${start} Q ${control} ${back(base - 1)}`, "stroke-width": width }),
    shape("polygon", { points: [back(TIP_GAP), back(base, head / 2), back(base, -head / 2)].join(" ") }),
    shape("circle", { cx: start[0], cy: start[1], r: 2.5 }),
  );
}
