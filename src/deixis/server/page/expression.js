// A description as it was parsed: each chunk on the colour of its box, each relation underlined in its object's.

import { element } from "./dom.js";

export function expression(spans) {
  return spans.flatMap(({ text, chunk, step, colour }) => {
    const className = chunk !== null ? "chunk" : step !== null ? "relation" : "";
    return [element("span", { className, colour }, text), " "];
  });
}

/** One step's part of it. */
export function subExpression({ chunks, steps }, index) {
  const { subject, relation, object, colour } = steps[index];
  const ends = [...new Set([subject, object])].map((chunk) => ({ ...chunks[chunk], chunk }));
  return expression(relation ? ends.toSpliced(1, 0, { text: relation, chunk: null, step: index, colour }) : ends);
}
