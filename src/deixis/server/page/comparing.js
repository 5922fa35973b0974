// The Compare view.

import { comparisonCard } from "./comparison.js";
import { byId, fill } from "./dom.js";
import { PhotoResult } from "./result.js";
import * as stage from "./stage.js";
import { colour } from "./widgets.js";

export const comparing = new PhotoResult(byId("compare-result"), byId("compare-form"), () => {
  const [first, second] = [byId("first").value, byId("second").value];
  if (!first.trim() || !second.trim()) return "Write a phrase in each field.";
  return async (photo, signal) => {
    const comparison = await photo.ask("same", { first, second }, signal);
    const marks = comparison.matches.map((match, index) => {
      const look = { colour: colour(index), kind: index ? "inner" : "" }; // both stay visible on one box
      return match && { key: `phrase ${index}`, xyxy: match.xyxy, text: comparison.phrases[index], ...look };
    });
    fill(byId("comparison"), comparisonCard(comparison, [colour(0), colour(1)]));
    stage.show(marks.filter(Boolean));
  };
});
