// A failure, with the way to try again.

import { button, element } from "./dom.js";

const retries = new WeakMap(); // by button

/** What the server refuses as unreadable or too large would fail again. */
export const mayPass = (error) => ![413, 422].includes(error.status);

export function problem(error, retry, dismiss) {
  const again = mayPass(error) && pressed(error.status === 401 ? "Enter the token" : "Try again", retryAll);
  if (again) retries.set(again, retry);
  const parts = [error.message, again, dismiss && pressed("Dismiss", dismiss)];
  return element("span", { className: "problem failure" }, parts);
}

/** One outage is behind every failure in sight, so one press mends them all. */
export function retryAll() {
  for (const each of document.querySelectorAll(".failure button")) if (each.checkVisibility()) retries.get(each)?.();
}

/** The button is about to go, so the focus moves to the part of the page that held it. */
function pressed(text, action) {
  return button(text, { className: "link" }, ({ target }) => {
    target.closest("[tabindex]").focus({ preventScroll: true });
    action();
  });
}
