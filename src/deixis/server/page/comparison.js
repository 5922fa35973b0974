// Whether two phrases name one thing, and how far each gate opened.

import { element } from "./dom.js";
import { chunk, meter, muted, percent, verdict } from "./widgets.js";

export function comparisonCard({ phrases, same, probability, matches, gates }, colours) {
  const [first, second] = phrases.map((phrase, index) => [
    chunk(phrase, colours[index]),
    !matches[index] && element("span", { className: "muted" }, " (not there)"),
  ]);
  const isEven = percent(probability) === "50%"; // one figure never gets two verdicts
  const decided = same ? ["The same thing.", " = "] : ["Different things.", " ≠ "];
  const [headline, sign] = isEven ? ["Cannot tell.", " ? "] : decided;
  return element(
    "div",
    { className: "card" },
    element("p", { className: "expression" }, first, sign, second),
    element("p", { className: "verdict" }, verdict(headline, `${percent(probability)} likely to name one thing.`)),
    element("h3", {}, "How far each gate opened"),
    meter("Language gate", gates.language),
    meter("Vision gate", gates.vision),
    muted("One gate lets in what the words say, and the other what the photo shows."),
  );
}
