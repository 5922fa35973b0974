// Corrects an answer: by a click on the photo, a drawn box, a region's tile, or typed corners.

import { area } from "./boxes.js";
import { saveCorrection } from "./corrections.js";
import { byId, fill, say } from "./dom.js";
import { notify } from "./notice.js";
import * as stage from "./stage.js";
import { tiles } from "./tiles.js";
import { colour } from "./widgets.js";

const LEAST_DRAG = 6; // screen pixels; less is a click
const frame = byId("frame");
const fields = [...byId("corners").querySelectorAll("input")];
let session = null; // {photo, answer, onEnd, kept: the boxes before the one in the fields, clicked, isSaving}

export function startCorrecting(photo, answer, onEnd) {
  session = { photo, answer, onEnd, kept: [] };
  const { regions, matches } = answer;
  const choose = (region) => setBox(regions[region].xyxy);
  fill(byId("candidates"), tiles(photo, regions, [...regions.keys()], (region) => regions[region].label, choose));
  fields.forEach((field, index) => (field.max = index % 2 ? photo.height : photo.width));
  setMode(true);
  setBox(matches[0]?.xyxy);
  byId("correcting-title").focus({ preventScroll: true });
}

export function stopCorrecting() {
  session = null;
  setMode(false);
}

function setMode(isOn) {
  byId("correcting").hidden = !isOn;
  byId("reasoning").hidden = byId("answer-actions").hidden = isOn;
  frame.classList.toggle("drawing", isOn);
}

function end() {
  session.onEnd();
  stopCorrecting();
  byId("correct").focus({ preventScroll: true });
}

/** The box in the fields, or null while they make none. */
function typedBox() {
  const [x1, y1, x2, y2] = fields.map((field) => field.valueAsNumber);
  return x2 > x1 && y2 > y1 && fields.every((field) => field.validity.valid) ? [x1, y1, x2, y2] : null;
}

function setBox(xyxy) {
  const within = (value, most) => Math.min(Math.max(Math.round(value), 0), most);
  fields.forEach((field, index) => (field.value = xyxy ? within(xyxy[index], field.max) : ""));
  draw();
}

function draw() {
  const boxes = [...session.kept, typedBox()].filter(Boolean);
  const { text } = session.answer;
  say(byId("correcting-problem"), "");
  stage.show(boxes.map((xyxy, index) => ({ key: `right ${index}`, xyxy, text, colour: colour(2), kind: "draft" })));
}

/** The smallest region under the point, or the next larger if that one is already chosen. */
function chooseAt([x, y]) {
  const under = session.answer.regions
    .map((region) => region.xyxy.map(Math.round))
    .filter(([x1, y1, x2, y2]) => x1 <= x && x <= x2 && y1 <= y && y <= y2)
    .sort((a, b) => area(a) - area(b));
  if (!under.length) return say(byId("correcting-problem"), "No region lies there. Drag to draw the box.");
  const before = session.clicked === `${typedBox()}` ? under.findLastIndex((box) => `${box}` === session.clicked) : -1;
  setBox(under[(before + 1) % under.length]);
  session.clicked = `${typedBox()}`;
}

async function save(boxes) {
  const saving = session;
  if (saving.isSaving) return;
  saving.isSaving = true;
  try {
    await saveCorrection(saving.photo, saving.answer.text, boxes);
    notify("Saved. Download it under Corrections.");
    if (session === saving) end();
  } catch (error) {
    saving.isSaving = false;
    say(byId("correcting-problem"), `The browser could not store this correction: ${error.message}`);
  }
}

function needBox() {
  say(byId("correcting-problem"), "Choose or draw a box first. It must lie within the photo and have an area.");
}

frame.onpointerdown = (down) => {
  if (!session || down.button) return;
  const [x0, y0] = stage.pointOf(down);
  let isDrag = false;
  frame.setPointerCapture(down.pointerId);
  frame.onpointermove = (move) => {
    isDrag ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > LEAST_DRAG;
    const [x, y] = stage.pointOf(move);
    if (session && isDrag) setBox([Math.min(x0, x), Math.min(y0, y), Math.max(x0, x), Math.max(y0, y)]);
  };
  frame.onpointerup = () => session && !isDrag && chooseAt([x0, y0]);
  frame.onlostpointercapture = () => (frame.onpointermove = frame.onpointerup = null);
};

byId("corners").oninput = draw;
byId("correcting").onsubmit = (event) => {
  event.preventDefault();
  const isBlank = fields.every((field) => !field.value);
  if (typedBox()) save([...session.kept, typedBox()]);
  else if (isBlank && session.kept.length) save(session.kept);
  else needBox();
};
byId("another-box").onclick = () => {
  if (!typedBox()) return needBox();
  session.kept.push(typedBox());
  setBox(null);
};
byId("not-there").onclick = () => save([]);
byId("cancel-correction").onclick = end;
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && session && byId("correcting").checkVisibility()) end();
});
