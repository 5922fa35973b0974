// The Review view: the boxes of a label run, the most doubtful first. The server keeps each decision at once.

import { get, post } from "./api.js";
import { closeUp } from "./boxes.js";
import { Corners, faultOf, isDrawable, within } from "./corners.js";
import { runName } from "./dataset.js";
import { byId, element, fill, say, single } from "./dom.js";
import { recall, remember } from "./memory.js";
import { DrawnResult } from "./result.js";
import * as stage from "./stage.js";
import { colour, counted, percent, verdict } from "./widgets.js";

const result = new DrawnResult(byId("review-result"));
const corners = new Corners(byId("fix-corners"), draw);
let progress; // the server's {id, name, classes, count, left, next, is_written}
let box; // the one that is shown, with its `place` in the queue
let picture; // {key, url, name, width, height}
let lastDecided = null; // a place
let route = null; // "decide" while a box is being fixed, and "add" while a missed one is drawn

export const reviewing = {
  refresh() {
    stage.setPhoto(picture);
    result.ask(resume);
  },
  clear() {
    stage.takePointer(null);
    result.clear();
  },
};

const address = (path) => `api/review/${progress.id}/${path}`;

async function resume(signal) {
  progress = await get("api/review", signal);
  const kept = recall("review");
  const isKept = kept?.id === progress.id;
  if (!isKept) lastDecided = null;
  await show(isKept ? kept.place : (progress.next ?? 0), signal);
  if (isKept && kept.fix) edit(...kept.fix);
}

/** Keys do nothing while a reply is awaited, so no decision falls on a box that the user has not seen. */
function act(job) {
  if (result.node.ariaBusy === "true" || !byId("review-card").checkVisibility()) return;
  result.ask((signal) =>
    job(signal).catch(async (error) => {
      if (![409, 422].includes(error.status)) throw error;
      await resume(signal); // a refusal leaves the review as the server has it
      say(byId("review-problem"), error.message);
    }),
  );
}

async function show(place, signal) {
  const { name, count, left, classes, is_written } = progress;
  byId("review-title").textContent = `${name}: ${count - left} of ${counted(count, "box", "boxes")} decided`;
  byId("review-state").textContent = is_written ? "" : "Decisions are kept. “Write” puts them into the export.";
  if (!is_written) byId("written").hidden = true;
  byId("review-box").hidden = !count;
  if (!count) return;
  box = { ...(await get(address(place), signal)), place };
  const key = `${progress.id} ${box.picture.number}`;
  let fault;
  if (picture?.key !== key) {
    // One photo that is gone must not bar the way to the boxes after it.
    const blob = await get(address(`${place}/picture`), signal).catch((error) => {
      if (error.status !== 422) throw error;
      fault = error.message;
    });
    URL.revokeObjectURL(picture?.url);
    picture = blob && { ...box.picture, key, url: URL.createObjectURL(blob) };
  }
  stage.setPhoto(picture);
  const state = box.accepted === null ? `It ${box.reason}.` : box.accepted ? "Accepted." : "Rejected.";
  const chance = box.confidence === null ? "" : ` The model gave it ${percent(box.confidence)}.`;
  fill(byId("review-verdict"), verdict(`${place + 1}. ${box.label}:`, state + chance));
  fill(byId("close-up"), picture && closeUp(picture, box.xyxy));
  fill(byId("fix-label"), classes.map((each) => element("option", { value: each }, each)));
  byId("review-undo").disabled = box.accepted === null && lastDecided === null;
  edit(null);
  say(byId("review-problem"), fault);
}

function edit(mode, label = box.label, xyxy = mode === "decide" ? within(box.xyxy, box.picture) : null) {
  if (mode && !picture) return;
  if (byId("fixing").contains(document.activeElement)) result.node.focus({ preventScroll: true });
  route = mode;
  byId("fixing").hidden = !mode;
  byId("review-actions").hidden = Boolean(mode);
  byId("fix-label").value = label;
  corners.box = xyxy;
  if (mode) {
    corners.takeDrags();
    byId("fix-label").focus();
  } else stage.takePointer(null);
  draw();
}

function draw() {
  const [label, xyxy] = [byId("fix-label").value, corners.box];
  remember("review", { id: progress.id, place: box.place, fix: route && [route, label, xyxy] });
  say(byId("review-problem"), "");
  const mark = (each, key, look) => ({ ...each, key: `${box.place} ${key}`, text: each.label, ...look });
  const kind = box.accepted === false ? "subject guess" : "subject";
  stage.show(
    [
      route && isDrawable(xyxy) && mark({ label, xyxy }, "fix", { colour: colour(2), kind: "draft subject" }),
      route !== "decide" && mark(box, "box", { colour: colour(0), kind }),
      ...box.others.map((each, index) => mark(each, index, { colour: "white", kind: "doubtful" })),
    ].filter(Boolean),
  );
}

/** The server's progress says where to go on, unless the box `stays`. */
function send(path, body, stays, place = box.place) {
  act(async (signal) => {
    progress = await post(address(`${place}/${path}`), body, signal);
    lastDecided = stays ? null : place;
    await show(stays ? place : (progress.next ?? place), signal);
  });
}

function move(by) {
  const place = box.place + by;
  if (place >= 0 && place < progress.count) act((signal) => show(place, signal));
}

function write() {
  act(async (signal) => {
    const { rows, file } = await post(address("write"), undefined, signal);
    await resume(signal);
    const path = /^[\w/.:-]+$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`;
    byId("written-rows").textContent = `${progress.name} is up to date, with ${counted(rows, "row")} for fine-tuning.`;
    say(byId("written-command"), rows ? `deixis train ${path} --from default --out runs/${runName("review")}` : "");
    byId("written").hidden = false;
  });
}

const ACTIONS = {
  "review-accept": () => send("decide", { accepted: true }),
  "review-reject": () => send("decide", { accepted: false }),
  "review-undo": () => send("decide", { accepted: null }, true, box.accepted === null ? lastDecided : box.place),
  "review-fix": () => edit("decide"),
  "review-add": () => edit("add"),
  "review-write": write,
  "cancel-fix": () => edit(null),
};
for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = single(action);
byId("review-back").onclick = () => move(-1);
byId("review-next").onclick = () => move(1);
byId("fix-label").onchange = draw;
byId("fixing").onsubmit = (event) => {
  event.preventDefault();
  const fix = { label: byId("fix-label").value, xyxy: corners.box };
  const isUnmoved = route === "decide" && `${fix.xyxy}` === `${box.xyxy}`;
  const fault = !isUnmoved && faultOf(fix.xyxy, picture);
  if (fault) say(byId("review-problem"), fault);
  else send(route, route === "add" ? fix : { accepted: true, fix }, route === "add");
};

// Each key presses the visible button that names it.
document.addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (!isPlain || byId("token-dialog").open || result.node.ariaBusy === "true") return;
  if (event.key === "Enter" && event.target.closest("button, a")) return;
  const isNamed = (each) => each.ariaKeyShortcuts.toLowerCase() === event.key.toLowerCase() && each.checkVisibility();
  const named = [...result.node.querySelectorAll("[aria-keyshortcuts]")].find(isNamed);
  if (!named) return;
  event.preventDefault();
  named.click();
});
