// One step of reasoning: which regions each gate left on, and which edges carried weight.

import { crop } from "./boxes.js";
import { byId, element, fill } from "./dom.js";
import * as stage from "./stage.js";
import { tiles } from "./tiles.js";
import { meter, muted, percent } from "./widgets.js";

const GATES = {
  active: ["Kept", "Only these take part. The brighter in the photo, the more weight."],
  visual: ["Visual gate", "Left on for how they look."],
  categorical: ["Categorical gate", "Left on for their label and colours."],
};

export function showStep(photo, answer, step) {
  const { regions, chunks } = answer;
  const on = { active: step.active, ...step.gates };
  const subject = chunks[step.subject];
  const edges = step.edges.filter((edge) => !edge.same_object); // one object's regions explain nothing to each other
  const intoSubject = edges.filter((edge) => edge.to === subject.region);
  const caption = muted();
  const isOn = (gate, region) => on[gate].includes(region);
  const order = [...regions.keys()].sort(
    (a, b) => isOn("active", b) - isOn("active", a) || step.weights[b] - step.weights[a],
  );
  const facts = (region) => {
    const gates = ["visual", "categorical"].map((gate) => `${gate} ${isOn(gate, region) ? "on" : "off"}`);
    return `${regions[region].label}: ${gates.join(", ")}, weight ${percent(step.weights[region])}`;
  };
  const sheet = tiles(photo, regions, order, facts, (region) => {
    stage.pointAt(regions[region].xyxy);
    caption.textContent = facts(region);
  });
  order.forEach((region, place) => {
    sheet.children[place].style.setProperty("--share", step.weights[region] / Math.max(...step.weights));
  });

  function showGate(gate) {
    order.forEach((region, place) => sheet.children[place].classList.toggle("off", !isOn(gate, region)));
    caption.textContent = GATES[gate][1];
    stage.show(marksOf(answer, step, intoSubject), overlayOf(regions, step, edges, intoSubject, on[gate]));
  }

  const choices = Object.entries(GATES).map(([gate, [title]]) => {
    const checked = gate === "active";
    const radio = element("input", { type: "radio", name: "gate", checked, onchange: () => showGate(gate) });
    return element("label", {}, radio, `${title} `, element("b", {}, `${on[gate].length}`));
  });
  fill(
    byId("step-detail"),
    element("p", { className: "conclusion" }, step.conclusion),
    element("h3", {}, `Which of the ${regions.length} regions stay on`),
    element("div", { className: "segments", role: "radiogroup", ariaLabel: "Gate" }, choices),
    sheet,
    caption,
    element("h3", {}, `What ${answer.matches.length ? "" : "the closest to "}“${subject.text}” paid attention to`),
    intoSubject.map((edge) => edgeRow(photo, regions[edge.from], edge, step.colour)),
    !intoSubject.length && muted(subject.region === null ? "It has no region." : "No other object."),
    edges.length > intoSubject.length && muted("White arrows are the strongest edges into other regions."),
  );
  showGate("active");
}

function edgeRow(photo, region, edge, colour) {
  const row = meter([crop(photo, region.xyxy), edge.name], edge.weight, colour);
  row.onpointerenter = () => stage.pointAt(region.xyxy);
  row.onpointerleave = () => stage.pointAt(null);
  return row;
}

function marksOf({ chunks, regions, matches }, step, intoSubject) {
  const ends = [...new Set([step.subject, step.object])].filter((index) => chunks[index].region !== null);
  const boxes = ends.map((index) => {
    const { text, colour, role, region } = chunks[index];
    const mark = { key: role === "subject" ? "subject 0" : `chunk ${index}`, xyxy: regions[region].xyxy, text, colour };
    return matches.length ? mark : { ...mark, text: `closest to: ${text}`, kind: "doubtful" };
  });
  const weights = intoSubject.map(({ from, to, name, weight, curve }) => {
    const text = `${name} ${percent(weight)}`;
    return { key: `edge ${from} ${to}`, point: curve[0], text, colour: step.colour, kind: "edge" };
  });
  return [...boxes, ...weights];
}

function overlayOf(regions, step, edges, intoSubject, outlined) {
  const heaviest = Math.max(...step.weights);
  return {
    lights: step.active.map((region) => ({ xyxy: regions[region].xyxy, share: step.weights[region] / heaviest })),
    outlines: outlined.map((region) => regions[region].xyxy),
    arrows: edges.map((edge) => {
      const strong = { width: 1.5 + 4.5 * edge.weight, colour: step.colour };
      return { curve: edge.curve, ...(intoSubject.includes(edge) ? strong : { width: 1, colour: "#ffffffb0" }) };
    }),
  };
}
