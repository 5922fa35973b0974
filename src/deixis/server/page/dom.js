// Builds elements. A string child is always a text node, so nothing that a user wrote is read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, { colour, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  if (colour) node.style.setProperty("--colour", colour);
  fill(node, ...children);
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Children may be in arrays, and false or missing ones are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(Boolean));
}

/** Shows the text, or hides the node when there is none. */
export function say(node, text) {
  node.textContent = text ?? "";
  node.hidden = !text;
}

export const button = (text, properties, onclick) =>
  element("button", { type: "button", ...properties, onclick }, text);

/** A handler that ignores the second click of a double click, which may land on what the first one put there. */
export const single = (action) => (event) => event.detail > 1 || action(event);

let downloadUrl;

export function download(blob, name) {
  URL.revokeObjectURL(downloadUrl);
  downloadUrl = URL.createObjectURL(blob);
  element("a", { href: downloadUrl, download: name }).click();
}
