// The part of a view that shows its latest reply, or else one line that says why there is none.

import { currentPhoto } from "./desk.js";
import { fill } from "./dom.js";
import { Latest, pause } from "./latest.js";
import { problem } from "./problem.js";
import * as stage from "./stage.js";

const TYPING_PAUSE = 0.06; // seconds
const STALE_MS = 700;

export class Result {
  #latest = new Latest();
  #timer;

  constructor(node) {
    this.node = node;
  }

  /** `job` takes a signal, and fills the content. The reply before stays a moment, so typing does not flicker. */
  ask(job) {
    this.node.ariaBusy = true;
    fill(this.node.querySelector(".message"));
    this.#timer ??= setTimeout(() => this.hide(), STALE_MS);
    const finish = async (signal) => {
      await job(signal);
      signal.throwIfAborted();
      this.#settle();
      this.node.querySelector(".content").hidden = false;
    };
    this.#latest.run(finish, (error) => this.clear(problem(error, () => this.ask(job))));
  }

  clear(message) {
    this.#latest.cancel();
    this.#settle(message);
    this.hide();
  }

  hide() {
    const content = this.node.querySelector(".content");
    if (content.contains(document.activeElement)) this.node.focus({ preventScroll: true });
    content.hidden = true;
  }

  #settle(message) {
    clearTimeout(this.#timer);
    this.#timer = null;
    this.node.ariaBusy = false;
    fill(this.node.querySelector(".message"), message);
  }
}

/** A result that is also drawn on the photo. */
export class DrawnResult extends Result {
  hide() {
    super.hide();
    stage.show([]);
  }
}

/** A result about the photo on the desk, which follows a form as it is typed in. */
export class PhotoResult extends DrawnResult {
  /** `question` gives a hint while the form is incomplete, and otherwise a job that takes the photo and a signal. */
  constructor(node, form, question) {
    super(node);
    this.question = question;
    form.oninput = () => this.refresh();
    form.onsubmit = (event) => {
      event.preventDefault();
      this.refresh();
    };
  }

  refresh() {
    const photo = currentPhoto();
    const job = this.question();
    stage.setPhoto(photo);
    if (!photo) return this.clear();
    if (typeof job === "string") return this.clear(job);
    this.ask(async (signal) => {
      await pause(TYPING_PAUSE, signal);
      await job(photo, signal);
    });
  }
}
