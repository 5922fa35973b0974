// The Find view: the answer to a description, as it is typed.

import { startCorrecting, stopCorrecting } from "./correcting.js";
import { byId, fill } from "./dom.js";
import { expression } from "./expression.js";
import { PhotoResult } from "./result.js";
import * as stage from "./stage.js";
import { startStepper } from "./stepper.js";
import { percent, verdict } from "./widgets.js";

export const finding = new PhotoResult(byId("find-result"), byId("find-form"), () => {
  stopCorrecting();
  const text = byId("text").value;
  if (!text.trim()) return "Name a thing, and say where it is or what it is beside. The box follows as you type.";
  return async (photo, signal) => {
    const { explanation } = await photo.ask("find", { text, all: byId("all").checked, explain: true }, signal);
    showAnswer(photo, explanation);
  };
});

byId("all").onchange = () => finding.refresh();

function showAnswer(photo, answer) {
  let withClosest = false;
  stopCorrecting();
  fill(byId("expression"), expression(answer.spans));
  byId("why").textContent = answer.matches.length ? "Why this box" : "Why not";
  const toAnswer = startStepper(photo, answer, () => {
    fill(byId("verdict"), verdictOf(answer, withClosest));
    byId("closest").ariaPressed = withClosest;
    stage.show(marksOf(answer, withClosest));
  });
  byId("closest").hidden = answer.matches.length > 0 || !answer.closest;
  byId("closest").onclick = () => {
    withClosest = !withClosest;
    toAnswer();
  };
  byId("correct").onclick = () => startCorrecting(photo, answer, toAnswer);
}

function verdictOf({ matches, closest, ambiguous }, withClosest) {
  const fits = ({ label, confidence }) => `${label}, ${percent(confidence)} likely.`;
  if (matches.length > 1) return verdict(`Found ${matches.length} that fit.`, "");
  if (!matches.length) return verdict("Not there.", withClosest ? `Closest: ${fits(closest)}` : "Nothing here fits.");
  const rival = ambiguous ? " Another fits about as well." : "";
  return verdict(matches[0].confidence < 0.5 ? "Best guess:" : "Found:", fits(matches[0]) + rival);
}

function marksOf({ matches, closest, chunks }, withClosest) {
  if (withClosest) {
    const text = `closest: ${closest.label} ${percent(closest.confidence)}`;
    return [{ key: "subject 0", xyxy: closest.xyxy, text, colour: "white", kind: "doubtful" }];
  }
  if (!matches.length) return [];
  const { text, colour } = chunks.find((chunk) => chunk.role === "subject");
  const found = matches.map(({ xyxy, confidence }, index) => {
    return { key: `subject ${index}`, xyxy, text: `${text} ${percent(confidence)}`, colour, kind: "subject" };
  });
  const landmarks = chunks.map((chunk, index) => ({ ...chunk, key: `chunk ${index}` }));
  return [...found, ...landmarks.filter((chunk) => chunk.role === "landmark" && chunk.xyxy)];
}
