// What Find says of an answer, and what it draws.

import { element } from "./dom.js";
import { colour, counted, meter, percent, verdict } from "./widgets.js";

/** By the figure as it is shown, so that one figure never gets two verdicts. */
const isSure = ({ confidence }) => Math.round(100 * confidence) >= 50;

const fits = ({ label, confidence }) => `${label}, ${percent(confidence)} likely.`;

/** `least` is the slider's confidence, or null while the model decides. */
export function verdictOf({ matches, closest, ambiguous, reason }, least, withClosest) {
  if (!matches.length) {
    const headline = least === null ? "Not there." : `Nothing reaches ${percent(least)}.`;
    const why = reason ? `${reason[0].toUpperCase()}${reason.slice(1)}.` : least === null && "Nothing here fits.";
    return verdict(headline, [why, withClosest && `Closest: ${fits(closest)}`].filter(Boolean).join(" "));
  }
  const sure = matches.filter(isSure).length;
  if (matches.length === 1) {
    const rival = ambiguous ? " Another fits about as well." : "";
    return verdict(sure ? "Found:" : "Best guess:", fits(matches[0]) + rival);
  }
  const guesses = `${counted(matches.length - sure, "guess", "guesses")} under 50%`;
  if (!sure) return verdict("Nothing sure:", `${guesses}.`);
  return verdict(`Found ${sure} that ${sure > 1 ? "fit" : "fits"}.`, sure < matches.length ? `Also ${guesses}.` : "");
}

/** Each part of the description, as it was held against the closest candidate. */
export function checksOf({ checks }) {
  return checks.map(({ text, negated, probability, failed }) => {
    const name = [negated ? `not ${text}` : text, failed && element("b", { className: "problem" }, "failed")];
    return meter(name, probability, failed ? "var(--problem)" : colour(0));
  });
}

export function marksOf({ matches, closest, chunks }, withClosest) {
  if (withClosest) {
    const text = `closest: ${closest.label} ${percent(closest.confidence)}`;
    return [{ key: "subject 0", xyxy: closest.xyxy, text, colour: "white", kind: "doubtful" }];
  }
  if (!matches.length) return [];
  const subject = chunks.find((chunk) => chunk.role === "subject");
  const isList = matches.some(({ label }) => label !== matches[0].label);
  const found = matches.map((match, index) => {
    const text = `${isList ? match.label : subject.text} ${percent(match.confidence)}`;
    const kind = isSure(match) ? "subject" : "subject guess";
    return { ...match, key: `subject ${index}`, text, colour: subject.colour, kind };
  });
  const landmarks = chunks.map((chunk, index) => ({ ...chunk, key: `chunk ${index}` }));
  return [...found, ...landmarks.filter((chunk) => chunk.role === "landmark" && chunk.xyxy)];
}
