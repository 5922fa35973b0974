// Requests to the server. They wait out a 503 and ask for the token after a 401.

import { pause } from "./latest.js";
import { notify } from "./notice.js";
import { replaceToken, token } from "./token.js";

const MOST_WAITS = 30;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** A reply is parsed if it is JSON, and is otherwise a Blob. */
export const get = (url, signal) => request(url, { signal });

/** The body is a form, or else anything that JSON can hold. */
export function post(url, body, signal) {
  const asJson = body && !(body instanceof FormData);
  const content = asJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  return request(url, { method: "POST", signal, ...content });
}

async function request(url, options) {
  for (let waits = 0; ; ) {
    const sent = token();
    const response = await send(url, options, sent);
    if (response.ok) {
      const isJson = response.headers.get("Content-Type") === "application/json";
      const content = await (isJson ? response.json() : response.blob());
      options.signal.throwIfAborted();
      return content;
    }
    if (response.status === 503 && waits++ < MOST_WAITS) {
      const seconds = Number(response.headers.get("Retry-After")) || 1;
      notify("The server is busy. Trying again…", seconds + 0.5);
      await pause(seconds, options.signal);
    } else if (response.status === 401) {
      if (token() === sent && !(await replaceToken())) throw new Refusal("This server needs its token.", 401);
    } else {
      const { detail } = await response.json().catch(() => ({}));
      throw new Refusal(detail ?? `The server answered with status ${response.status}.`, response.status);
    }
  }
}

async function send(url, options, bearer) {
  const headers = { ...options.headers, ...(bearer && { Authorization: `Bearer ${bearer}` }) };
  try {
    return await fetch(url, { ...options, headers });
  } catch (cause) {
    throw new Error("The server cannot be reached. Check that deixis serve is still running.", { cause });
  }
}
