// The part of a view that shows its latest reply, or else one line that says why there is none.

import { currentPhoto } from "./desk.js";
import { element, fill } from "./dom.js";
import { Latest, pause } from "./latest.js";
import * as stage from "./stage.js";

const TYPING_PAUSE = 0.06; // seconds

export class Result {
  #latest = new Latest();

  constructor(node) {
    this.node = node;
  }

  /** `job` takes a signal, and fills the content. Till then the reply before stays. */
  ask(job) {
    this.node.ariaBusy = true;
    const finish = async (signal) => {
      await job(signal);
      this.#show([], false);
    };
    this.#latest.run(finish, (error) => {
      const again = element("button", { type: "button", className: "link", onclick: () => this.ask(job) }, "Try again");
      this.clear(element("span", { className: "problem" }, error.message, " ", error.status !== 422 && again));
    });
  }

  clear(message) {
    this.#latest.cancel();
    this.#show(message, true);
  }

  #show(message, isEmpty) {
    this.node.ariaBusy = false;
    fill(this.node.querySelector(".message"), message);
    this.node.querySelector(".content").hidden = isEmpty;
  }
}

/** A result about the photo on the desk, which follows a form as it is typed in. */
export class PhotoResult extends Result {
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
    if (!photo) return this.clear();
    if (typeof job === "string") return this.clear(job);
    this.ask(async (signal) => {
      await pause(TYPING_PAUSE, signal);
      await job(photo, signal);
    });
  }

  clear(message) {
    super.clear(message);
    stage.show([]);
  }
}
