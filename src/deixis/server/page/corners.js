// One box being edited: four fields, which a drag on the photo also fills.

import { element, fill } from "./dom.js";
import * as stage from "./stage.js";

const SIDES = ["Left", "Top", "Right", "Bottom"];
const LEAST_SIDE = 4; // pixels, of the photo and of the smaller picture that is saved for a search result
const PICTURE_SIDE = 1600;

/** Why the box cannot be saved, if so. A corner that was left empty is null. */
export function faultOf(box, { width, height }) {
  if (box.every((value) => value === null)) return "Choose or draw a box first.";
  const sides = [width, height, width, height];
  const outside = box.findIndex((value, index) => value === null || value < 0 || value > sides[index]);
  if (outside >= 0) return `${SIDES[outside]} must lie within the photo, from 0 to ${sides[outside]}.`;
  const [x1, y1, x2, y2] = box;
  if (x2 <= x1) return "Right must be greater than Left.";
  if (y2 <= y1) return "Bottom must be greater than Top.";
  const least = Math.min(Math.ceil(LEAST_SIDE * Math.max(1, ...sides.map((side) => side / PICTURE_SIDE))), ...sides);
  return Math.min(x2 - x1, y2 - y1) < least ? `A box must be at least ${least} pixels wide and high.` : null;
}

export const isDrawable = ([x1, y1, x2, y2]) => ![x1, y1, x2, y2].includes(null) && x2 > x1 && y2 > y1;

export const within = (box, { width, height }) =>
  box.map((value, index) => Math.min(Math.max(value, 0), index % 2 ? height : width));

export class Corners {
  #fields = SIDES.map(() => element("input", { type: "number", step: "any" }));
  #onChange;

  /** `onChange` takes the box that the user has typed or drawn. */
  constructor(node, onChange) {
    fill(node, SIDES.map((side, index) => element("label", {}, side, this.#fields[index])));
    node.oninput = () => onChange(this.box);
    this.#onChange = onChange;
  }

  get box() {
    return this.#fields.map(({ value }) => (value ? Number(value) : null));
  }

  set box(xyxy) {
    this.#fields.forEach((field, index) => (field.value = xyxy?.[index] ?? ""));
  }

  /** As if the user had typed it. */
  enter(xyxy) {
    this.box = xyxy;
    this.#onChange(this.box);
  }

  /** Takes drags on the photo, until `stage.takePointer(null)`. */
  takeDrags(onClick) {
    stage.takePointer({ onDrag: (xyxy) => this.enter(xyxy), onClick });
  }
}
