// Keeps a slow reply from replacing a newer one.

/** Runs one job at a time: starting another aborts the signal of the one before, whose failure is then ignored. */
export class Latest {
  #controller;

  async run(job, onFailure) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    try {
      await job(signal);
    } catch (error) {
      if (!signal.aborted) onFailure(error);
    }
  }

  cancel() {
    this.#controller?.abort();
  }
}

export async function pause(seconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  signal.throwIfAborted();
}
