// Small parts that several views show.

import { element } from "./dom.js";

const COLOURS = 6;
const GOLDEN_ANGLE = 137.508; // degrees; its multiples never meet

/** The colours of `deixis.drawing.PALETTE`, and after them ever new ones. */
export const colour = (index) =>
  index < COLOURS ? `var(--palette-${index})` : `hsl(${index * GOLDEN_ANGLE} ${index % 2 ? "45% 68%" : "90% 86%"})`;

export const percent = (share) => `${Math.round(100 * share)}%`;

export const counted = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

export const muted = (...children) => element("p", { className: "muted" }, ...children);

export const chunk = (text, colour) => element("span", { className: "chunk", colour }, text);

export function meter(label, share, colour) {
  const bar = element("span", { className: "bar", colour });
  bar.style.setProperty("--share", share);
  return element("div", { className: "meter" }, element("span", {}, label), bar, element("b", {}, percent(share)));
}

export const verdict = (headline, detail) => [element("strong", {}, headline), " ", element("span", {}, detail)];
