// Boxes on pictures. A box is [x1, y1, x2, y2], in pixels of a frame that has a width and a height.

import { element, shape } from "./dom.js";

export const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);

export const rectangle = ([x1, y1, x2, y2], attributes) =>
  shape("rect", { x: x1, y: y1, width: x2 - x1, height: y2 - y1, ...attributes });

export function place(node, [x1, y1, x2, y2], { width, height }) {
  const shares = { left: x1 / width, top: y1 / height, width: (x2 - x1) / width, height: (y2 - y1) / height };
  for (const [side, share] of Object.entries(shares)) node.style[side] = `${100 * share}%`;
  return node;
}

export function giveShape(node, { width, height }) {
  node.style.setProperty("--aspect", width / height);
  return node;
}

/** An image with fixed boxes on it, for a gallery. */
export function boxedPicture(image, frame, boxes) {
  const drawn = boxes.map((xyxy) => place(element("span", { className: "box" }), xyxy, frame));
  const framed = giveShape(element("span", { className: "frame" }, image, drawn), frame);
  return element("span", { className: "well" }, framed);
}

/** A box with its surroundings, enlarged. */
export function closeUp(photo, [x1, y1, x2, y2]) {
  const [x, y, reach] = [(x1 + x2) / 2, (y1 + y2) / 2, 0.7 * Math.max(x2 - x1, y2 - y1)];
  const picture = crop(photo, [x - reach, y - reach, x + reach, y + reach]);
  picture.append(rectangle([x1, y1, x2, y2], {}));
  return picture;
}

/** The middle square of a box. */
export function crop({ url, width, height }, [x1, y1, x2, y2]) {
  const view = { viewBox: `${x1} ${y1} ${x2 - x1} ${y2 - y1}`, preserveAspectRatio: "xMidYMid slice" };
  const image = shape("image", { href: url, width, height, preserveAspectRatio: "none" });
  return shape("svg", { class: "crop", "aria-hidden": true, ...view }, image);
}
