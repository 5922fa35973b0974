// Walks through the steps of reasoning, in the order in which they ran, to the answer.

import { byId, element, fill } from "./dom.js";
import { subExpression } from "./expression.js";
import { showStep } from "./step.js";
import { colour, meter, muted } from "./widgets.js";

/** Starts at the answer, which `drawAnswer` puts on the photo. Gives a function that returns there. */
export function startStepper(photo, answer, drawAnswer) {
  const last = answer.steps.length;
  const titles = [...answer.steps.map((_, index) => subExpression(answer, index)), "The answer"];
  const radios = titles.map((_, index) => element("input", { type: "radio", name: "step", onchange: () => go(index) }));
  const rows = titles.map((title, index) => {
    const number = element("span", { className: "number" }, index < last ? `${index + 1}` : "=");
    return element("label", {}, radios[index], number, element("span", {}, title));
  });

  function go(index) {
    radios[index].checked = true;
    const next = index === last ? "Walk through it" : index === last - 1 ? "To the answer" : "Next step";
    Object.assign(byId("next-step"), { textContent: next, hidden: !last, onclick: () => go((index + 1) % (last + 1)) });
    if (index < last) return showStep(photo, answer, answer.steps[index]);
    fill(byId("step-detail"), chances(answer));
    drawAnswer();
  }

  fill(byId("stepper"), rows);
  go(last);
  return () => go(last);
}

function chances({ presence, closest, matches }) {
  const there = meter("It is there at all", presence, colour(0));
  if (!closest || !presence) return [there];
  const which = ["the closest box", "this box"][matches.length] ?? "the best box";
  const fits = meter(`If so, ${which} fits`, Math.min(closest.confidence / presence, 1), colour(0));
  const outcome = matches.length ? "" : "That is too low to give a box.";
  return [there, fits, muted(`The confidence is these two chances multiplied. ${outcome}`)];
}
