// The Group view: phrases by what they name, and the gates for any two of them.

import { comparisonCard } from "./comparison.js";
import { button, byId, element, fill } from "./dom.js";
import { Latest } from "./latest.js";
import { problem } from "./problem.js";
import { PhotoResult } from "./result.js";
import * as stage from "./stage.js";
import { colour, counted } from "./widgets.js";

const pairing = new Latest();

export const grouping = new PhotoResult(byId("group-result"), byId("group-form"), () => {
  const lines = byId("phrases").value.split("\n").map((text, index) => ({ text, number: index + 1 }));
  const written = lines.filter(({ text }) => text.trim());
  const texts = written.map(({ text }) => text);
  const captions = byId("captions").checked;
  if (!texts.length) return "Write a few phrases.";
  return async (photo, signal) => {
    const groups = await photo.ask("group", { texts, captions }, signal);
    showGroups(photo, groups, captions ? written : null);
    const marks = groups.map(({ phrases, match }, index) => {
      const text = `${index + 1}. ${[...new Set(phrases)].join(" = ")}`;
      return match && { key: `phrase ${index}`, xyxy: match.xyxy, text, colour: colour(index) };
    });
    stage.show(marks.filter(Boolean));
  };
});

function showGroups(photo, groups, captions) {
  let chosen = [];
  const choose = (pair) => {
    chosen.forEach((member) => (member.button.ariaPressed = false));
    chosen = pair;
    chosen.forEach((member) => (member.button.ariaPressed = true));
    showPair(photo, chosen);
  };
  const toggle = (member) =>
    choose(chosen.includes(member) ? chosen.filter((each) => each !== member) : [...chosen.slice(-1), member]);
  const members = groups.map(({ phrases, indices }, group) =>
    phrases.map((text, index) => {
      const line = captions?.[indices[index]];
      const member = { text, caption: line?.text, colour: colour(group) };
      const look = { className: "chunk", colour: member.colour, ariaPressed: false, title: member.caption ?? "" };
      member.button = button([text, line && element("small", {}, ` line ${line.number}`)], look, () => toggle(member));
      return member;
    }),
  );
  const rows = members.map((group, index) => {
    const absence = !groups[index].match && element("span", { className: "muted" }, "not there");
    const number = element("span", { className: "number" }, `${index + 1}`);
    return element("li", {}, number, group.map((member) => member.button), absence);
  });
  byId("group-count").textContent = `${counted(members.flat().length, "phrase")} in ${counted(groups.length, "group")}`;
  fill(byId("groups"), rows);
  choose((members.find((group) => group.length > 1) ?? members.flat()).slice(0, 2));
}

function showPair(photo, pair) {
  pairing.cancel();
  fill(byId("pair"));
  if (pair.length < 2) return;
  const [first, second] = pair;
  const context = first.caption ? [first.caption, second.caption] : null;
  pairing.run(
    async (signal) => {
      const comparison = await photo.ask("same", { first: first.text, second: second.text, context }, signal);
      fill(byId("pair"), comparisonCard(comparison, [first.colour, second.colour]));
    },
    (error) => fill(byId("pair"), problem(error, () => showPair(photo, pair))),
  );
}
