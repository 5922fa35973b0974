// The photo that Find, Compare and Group work on.

import { byId, fill } from "./dom.js";
import { Latest } from "./latest.js";
import { mayPass, problem } from "./problem.js";

const opening = new Latest();
let photo = null;
let isAwaited = false;

/** Sends "change" when a photo begins to open, and again when that ends. */
export const desk = new EventTarget();

/** Null while another is awaited, so that no answer about this one is taken for an answer about that. */
export const currentPhoto = () => (isAwaited ? null : photo);

/** `open` takes a signal and gives a Photo. One that may yet open stays awaited until the user dismisses it. */
export function openPhoto(open, onOpen) {
  set(true);
  opening.run(
    async (signal) => {
      const opened = await open(signal);
      photo?.close();
      photo = opened;
      onOpen(photo);
      set(false);
    },
    (error) => set(mayPass(error), problem(error, () => openPhoto(open, onOpen), () => set(false))),
  );
}

function set(awaited, failure) {
  isAwaited = awaited;
  fill(byId("photo-problem"), failure);
  byId("photo-problem").hidden = !failure;
  byId("looking").hidden = !awaited || Boolean(failure);
  desk.dispatchEvent(new Event("change"));
}
