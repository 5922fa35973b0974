// A photo and its scene. The server may forget a scene at any time, so a photo can always make it again.

import { get, post, Refusal } from "./api.js";
import { crc32 } from "./zip.js";

const MOST_BYTES = 64 * 2 ** 20;
const MOST_RENEWALS = 3;

export class Photo {
  #makeScene;
  #scene = null;
  #lifetime = new AbortController();

  /** The bytes are copied, since the file may have changed or gone by the time they are needed again. */
  static async fromFile(file, signal) {
    if (file.size > MOST_BYTES) throw new Refusal(`${file.name}: is over 64 MiB; save a smaller copy.`, 413);
    const bytes = await file.arrayBuffer().catch(() => {
      throw new Refusal(`${file.name}: cannot be read; choose a photo's file.`, 422);
    });
    const original = new Blob([bytes]);
    const form = new FormData();
    form.append("photo", original, file.name);
    form.append("picture", "true");
    return new Photo(file.name, original, (lifetime) => post("api/scenes", form, lifetime)).#open(signal);
  }

  static fromHit(hit, signal) {
    return new Photo(hit.image, null, (lifetime) => post(hit.open, undefined, lifetime)).#open(signal);
  }

  constructor(name, original, makeScene) {
    Object.assign(this, { name, original });
    this.#makeScene = makeScene;
  }

  ask(route, body, signal) {
    return this.#withScene((scene) => post(`api/scenes/${scene.id}/${route}`, body, signal));
  }

  close() {
    this.#lifetime.abort();
    URL.revokeObjectURL(this.url);
  }

  async #open(signal) {
    signal.throwIfAborted();
    const abandon = () => this.close();
    signal.addEventListener("abort", abandon);
    this.picture = await this.#withScene(({ width, height, picture }) => {
      Object.assign(this, { width, height });
      return get(picture, signal);
    });
    this.id = `${await crc32(this.picture)} ${this.width}`;
    signal.throwIfAborted();
    signal.removeEventListener("abort", abandon);
    this.url = URL.createObjectURL(this.picture);
    return this;
  }

  /** Questions share one upload, and typing on does not abort it. */
  async #withScene(use) {
    for (let renewals = 0; ; renewals++) {
      const pending = (this.#scene ??= this.#makeScene(this.#lifetime.signal));
      let scene;
      try {
        scene = await pending;
        return await use(scene);
      } catch (error) {
        const expired = scene && error.status === 404;
        if ((expired || !scene) && this.#scene === pending) this.#scene = null;
        if (!expired || renewals === MOST_RENEWALS) throw error;
      }
    }
  }
}
