// Corrects an answer: by a click on the photo, a drawn box, a region's tile, or typed corners.

import { area } from "./boxes.js";
import { Corners, faultOf, isDrawable, within } from "./corners.js";
import { saveCorrection, textKey } from "./dataset.js";
import { button, byId, element, fill, say, single } from "./dom.js";
import { recall, remember } from "./memory.js";
import { notify } from "./notice.js";
import * as stage from "./stage.js";
import { tiles } from "./tiles.js";
import { colour } from "./widgets.js";

const drafts = recall("drafts") ?? {}; // {boxes, chosen}, by photo and text, until it is saved or cancelled
let session = null; // {photo, answer, onEnd, draft, clicked, isSaving}

const corners = new Corners(byId("corners"), (box) => {
  session.draft.boxes[session.draft.chosen] = box;
  draw();
});

const keyOf = (photo, { text }) => `${photo.id} ${textKey(text)}`;

export const hasDraft = (photo, answer) => keyOf(photo, answer) in drafts;

/** Goes on with the draft, if there is one. Among several boxes none is chosen, so a drag adds one and loses none. */
export function startCorrecting(photo, answer, boxes, onEnd) {
  const fresh = { boxes: boxes.map((box) => within(box, photo)), chosen: boxes.length === 1 ? 0 : boxes.length };
  session = { photo, answer, onEnd, draft: (drafts[keyOf(photo, answer)] ??= fresh) };
  const { regions } = answer;
  const take = (region) => corners.enter(regionBox(regions[region]));
  fill(byId("candidates"), tiles(photo, regions, [...regions.keys()], (region) => regions[region].label, take));
  setMode(true);
  corners.takeDrags(chooseAt);
  choose(session.draft.chosen);
}

/** The draft stays. */
export function pauseCorrecting() {
  if (session) stage.takePointer(null);
  session = null;
  setMode(false);
}

function setMode(isOn) {
  byId("correcting").hidden = !isOn;
  byId("reasoning").hidden = byId("answer-actions").hidden = isOn;
}

function end(ended) {
  delete drafts[keyOf(ended.photo, ended.answer)];
  remember("drafts", drafts);
  if (session !== ended) return;
  pauseCorrecting();
  ended.onEnd();
  byId("correct").focus();
}

const regionBox = ({ xyxy }) => within(xyxy.map(Math.round), session.photo);

/** Puts a box in the fields. The place after the last stands for a new one. */
function choose(index) {
  session.draft.chosen = index;
  corners.box = session.draft.boxes[index];
  draw();
}

function draw() {
  const { boxes, chosen } = session.draft;
  remember("drafts", drafts);
  say(byId("correcting-problem"), "");
  fill(byId("draft-boxes"), boxes.map(chip));
  const marks = boxes.map((xyxy, index) => {
    const text = boxes.length > 1 ? `Box ${index + 1}` : session.answer.text;
    return { key: `right ${index}`, xyxy, text, colour: colour(2), kind: index === chosen ? "draft subject" : "draft" };
  });
  stage.show(marks.filter(({ xyxy }) => isDrawable(xyxy)));
}

function chip(_, index) {
  const { draft } = session;
  const select = () => {
    choose(index);
    byId("draft-boxes").children[index].firstChild.focus();
  };
  const remove = () => {
    draft.boxes.splice(index, 1);
    choose(draft.boxes.length);
    byId("another-box").focus();
  };
  return element(
    "span",
    { className: "pair" },
    button(`Box ${index + 1}`, { ariaPressed: index === draft.chosen }, select),
    button("×", { ariaLabel: `Remove box ${index + 1}` }, single(remove)),
  );
}

/** The smallest region under the point, or the next larger if that one is already chosen. */
function chooseAt([x, y]) {
  const under = session.answer.regions
    .map(regionBox)
    .filter(([x1, y1, x2, y2]) => x1 <= x && x <= x2 && y1 <= y && y <= y2)
    .sort((a, b) => area(a) - area(b));
  if (!under.length) return say(byId("correcting-problem"), "No region lies there. Drag to draw the box.");
  const before = session.clicked === `${corners.box}` ? under.findLastIndex((box) => `${box}` === session.clicked) : -1;
  corners.enter(under[(before + 1) % under.length]);
  session.clicked = `${corners.box}`;
}

async function save(boxes) {
  const saving = session;
  if (saving.isSaving) return;
  saving.isSaving = true;
  try {
    await saveCorrection(saving.photo, saving.answer.text, boxes);
    notify("Saved. Download it under Corrections.");
    end(saving);
  } catch (error) {
    saving.isSaving = false;
    say(byId("correcting-problem"), `The browser could not store this correction: ${error.message}`);
  }
}

byId("correcting").onsubmit = (event) => {
  event.preventDefault();
  const { draft, photo } = session;
  const boxes = draft.boxes.filter((box) => box.some((value) => value !== null));
  const faulty = boxes.length ? boxes.find((box) => faultOf(box, photo)) : corners.box;
  if (!faulty) return save(boxes);
  choose(Math.max(draft.boxes.indexOf(faulty), 0));
  say(byId("correcting-problem"), faultOf(faulty, photo));
};
byId("another-box").onclick = () => choose(session.draft.boxes.length);
byId("not-there").onclick = single(() => save([]));
byId("cancel-correction").onclick = single(() => end(session));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && session && !byId("token-dialog").open) end(session);
});
