// The photo that Find, Compare and Group work on.

import { byId, say } from "./dom.js";
import { Latest } from "./latest.js";
import * as stage from "./stage.js";

const opening = new Latest();
let photo = null;
let isOpening = false;

/** Sends "change" when a photo begins to open, and again when that ends. */
export const desk = new EventTarget();

/** Null while there is none to ask about. */
export const currentPhoto = () => (isOpening ? null : photo);

/** `open` takes a signal and gives a Photo. If it fails, the photo before stays. */
export function openPhoto(open, { credit, onOpen } = {}) {
  say(byId("photo-problem"), "");
  setOpening(true);
  opening.run(
    async (signal) => {
      const opened = await open(signal);
      photo?.close();
      photo = opened;
      stage.setPhoto(photo, credit ?? photo.name);
      onOpen?.();
      setOpening(false);
    },
    (error) => {
      say(byId("photo-problem"), error.message);
      setOpening(false);
    },
  );
}

function setOpening(value) {
  isOpening = value;
  byId("looking").hidden = !value;
  desk.dispatchEvent(new Event("change"));
}
