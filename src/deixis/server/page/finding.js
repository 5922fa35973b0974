// The Find view: the answer to a description, as it is typed.

import { hasDraft, pauseCorrecting, startCorrecting } from "./correcting.js";
import { savedBoxes } from "./dataset.js";
import { byId, download, fill, say, single } from "./dom.js";
import { expression } from "./expression.js";
import { Latest } from "./latest.js";
import { recall, remember } from "./memory.js";
import { problem } from "./problem.js";
import { PhotoResult } from "./result.js";
import { searchLike } from "./searching.js";
import * as stage from "./stage.js";
import { startStepper } from "./stepper.js";
import * as store from "./store.js";
import { checksOf, marksOf, verdictOf } from "./verdicts.js";
import { colour, counted, percent } from "./widgets.js";

const HINT = "Name a thing, and say where it is or what it is beside. The box follows as you type.";
const cutting = new Latest();
let shown; // the answer
let rereadSaved;
let least = recall("least"); // the slider's confidence, or null while the model decides

export const finding = new PhotoResult(byId("find-result"), byId("find-form"), () => {
  pauseCorrecting();
  cutting.cancel();
  const question = { text: byId("text").value, all: byId("all").checked, min_confidence: least };
  if (!question.text.trim()) return HINT;
  return async (photo, signal) => {
    const body = { ...question, masks: byId("masks").checked, explain: true };
    const { explanation } = await photo.ask("find", body, signal);
    const saved = await savedBoxes(photo, explanation.text).catch(() => undefined); // a browser may forbid storage
    signal.throwIfAborted();
    showAnswer(photo, question, explanation, saved);
  };
});

function showAnswer(photo, question, answer, saved) {
  const { matches } = (shown = answer);
  let withClosest = false;
  pauseCorrecting();
  fill(byId("expression"), expression(answer.spans));
  fill(byId("checks"), checksOf(answer));
  fill(byId("cutout-state"));
  byId("why").textContent = matches.length ? "Why this box" : "Why not";
  const toAnswer = startStepper(photo, answer, () => {
    const corrected = saved && (saved.length ? counted(saved.length, "box", "boxes") : "not there");
    const look = { text: "your correction", colour: colour(2) };
    const own = (saved ?? []).map((xyxy, index) => ({ key: `saved ${index}`, xyxy, ...look }));
    fill(byId("verdict"), verdictOf(answer, question.min_confidence, withClosest));
    say(byId("saved"), saved && `Your correction: ${corrected}.`);
    byId("correct").textContent = saved ? "Change your correction" : "Wrong? Correct it";
    byId("closest").textContent = `${withClosest ? "Hide" : "Show"} the closest candidate`;
    stage.show([...marksOf(answer, withClosest), ...own]);
  });
  byId("closest").hidden = matches.length > 0 || !answer.closest;
  byId("closest").onclick = () => {
    withClosest = !withClosest;
    toAnswer();
  };
  byId("cutout").hidden = byId("similar").hidden = !matches.length;
  byId("cutout").onclick = single(() => cutOut(photo, question));
  byId("similar").onclick = () => searchLike(photo, matches[0]);

  rereadSaved = async () => {
    saved = await savedBoxes(photo, answer.text);
    if (shown === answer && byId("answer-actions").checkVisibility()) toAnswer();
  };
  const correct = () => startCorrecting(photo, answer, saved ?? matches.map((match) => match.xyxy), toAnswer);
  byId("correct").onclick = () => {
    correct();
    byId("correcting-title").focus({ preventScroll: true });
    byId("correcting").scrollIntoView({ block: "nearest" });
  };
  if (hasDraft(photo, answer)) correct();
}

function cutOut(photo, question) {
  fill(byId("cutout-state"), "Cutting it out…");
  cutting.run(
    async (signal) => {
      const words = question.text.match(/[\p{L}\d]+/gu).slice(0, 8);
      download(await photo.ask("cutout", question, signal), `${words.join("-")}.png`);
      fill(byId("cutout-state"));
    },
    (error) => fill(byId("cutout-state"), problem(error, () => cutOut(photo, question))),
  );
}

function setLeast(value) {
  remember("least", (least = value));
  byId("least").value = 100 * (least ?? 0.5);
  byId("least").classList.toggle("unset", least === null);
  byId("least-value").textContent = byId("least").ariaValueText = least === null ? "auto" : percent(least);
  byId("least-reset").disabled = least === null;
}

byId("least").oninput = ({ target }) => setLeast(target.valueAsNumber / 100);
byId("least-reset").onclick = () => {
  byId("least").focus();
  setLeast(null);
  finding.refresh();
};
store.changes.addEventListener("change", () => rereadSaved?.());
setLeast(least);
