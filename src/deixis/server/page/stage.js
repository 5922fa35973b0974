// The photo, and what is drawn on it.

import { giveShape, place } from "./boxes.js";
import { byId, element, fill } from "./dom.js";
import { paintMasks } from "./masks.js";
import { drawOverlay } from "./overlay.js";

const LEAST_DRAG = 6; // screen pixels; less is a click
const frame = byId("frame");
const drawn = new Map(); // by key, so that a box glides to its next place
let photo = null;
let pointer = null;
let shown = { marks: [] };

new ResizeObserver(draw).observe(frame);

/** A photo is {url, name, width, height, credit}. Without one, the last stays faintly, and nothing is drawn. */
export function setPhoto(next) {
  if (next === photo) return;
  photo = next;
  frame.classList.toggle("stale", !photo);
  byId("credit").textContent = photo ? (photo.credit ?? photo.name) : "";
  if (photo) {
    Object.assign(byId("photo"), { src: photo.url, alt: `The photo ${photo.name}` });
    giveShape(frame, photo).hidden = false;
  }
  show([]);
}

/**
 * A mark is {key, text, colour, kind} with a box `xyxy` and maybe a `mask`, or with a `point` for a caption alone.
 * The overlay is what `drawOverlay` takes.
 */
export function show(marks, overlay) {
  shown = { marks: photo ? marks : [], overlay };
  pointAt(null);
  draw();
}

export function pointAt(xyxy) {
  byId("pointed").hidden = !xyxy;
  if (xyxy) place(byId("pointed"), xyxy, photo);
}

/** `onDrag` takes a box and `onClick` a point. Null gives the pointer back. */
export function takePointer(handlers) {
  pointer = handlers;
  frame.classList.toggle("drawing", Boolean(pointer));
}

frame.onpointerdown = (down) => {
  if (!pointer || down.button) return;
  const [x0, y0] = pointOf(down);
  let isDrag = false;
  frame.setPointerCapture(down.pointerId);
  frame.onpointermove = (move) => {
    isDrag ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > LEAST_DRAG;
    const [x, y] = pointOf(move);
    if (isDrag) pointer?.onDrag([Math.min(x0, x), Math.min(y0, y), Math.max(x0, x), Math.max(y0, y)]);
  };
  frame.onpointerup = () => isDrag || pointer?.onClick?.([x0, y0]);
  frame.onlostpointercapture = () => (frame.onpointermove = frame.onpointerup = null);
};

/** Where a pointer event is, in whole pixels within the photo. */
function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  const along = (share, side) => Math.round(side * Math.min(Math.max(share, 0), 1));
  return [along((clientX - left) / width, photo.width), along((clientY - top) / height, photo.height)];
}

function draw() {
  if (!frame.clientWidth) return;
  const scale = frame.clientWidth / photo?.width;
  paintMasks(byId("mask-layer"), shown.marks.filter((mark) => mark.mask), scale);
  fill(byId("overlay"), shown.overlay && drawOverlay(shown.overlay, scale));
  const wanted = new Set(shown.marks.map((mark) => mark.key));
  for (const [key, node] of drawn) {
    if (wanted.has(key)) continue;
    node.remove();
    drawn.delete(key);
  }
  const tags = shown.marks.map(drawMark);
  const sizes = tags.map((tag) => ({ width: tag.offsetWidth, height: tag.offsetHeight }));
  const taken = [];
  shown.marks.forEach((mark, index) => {
    const spot = freeSpot(mark, sizes[index], scale, taken);
    Object.assign(tags[index].style, { left: `${spot.x}px`, top: `${spot.y}px` });
    taken.push(spot);
  });
}

function drawMark({ key, xyxy, text, colour, kind = "" }) {
  if (!drawn.has(key)) {
    const parts = [xyxy && element("div", { className: "box" }), element("div", { className: "tag" })];
    drawn.set(key, byId("marks").appendChild(element("div", {}, parts)));
  }
  const node = drawn.get(key);
  node.className = `mark ${kind}`;
  node.style.setProperty("--colour", colour);
  if (xyxy) place(node.firstChild, xyxy, photo);
  node.lastChild.textContent = text;
  return node.lastChild;
}

/** Within the frame, and stepping aside from earlier captions. */
function freeSpot({ xyxy, point }, { width, height }, scale, taken) {
  const [left, top] = (xyxy ?? point).map((value) => value * scale);
  const [x, y] = xyxy ? [left, top - height] : [left - width / 2, top - height / 2];
  const spots = [0, 1, -1, 2, -2, 3].map((rows) => ({
    x: Math.max(Math.min(x, frame.clientWidth - width), 0),
    y: Math.max(Math.min(y + rows * (height + 1), frame.clientHeight - height), 0),
    width,
    height,
  }));
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  return spots.find((spot) => !taken.some((other) => overlap(spot, other))) ?? spots[0];
}
