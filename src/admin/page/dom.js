// Everything reaches the page through these, as text and never as markup.

/** @type {(selector: string, within?: ParentNode) => HTMLElement} */
export const find = (selector, within = document) => /** @type {HTMLElement} */ (within.querySelector(selector));

/** @param {string} selector */
export const field = (selector) => /** @type {HTMLInputElement} */ (find(selector));

/** @param {string} selector of a template */
export function copyOf(selector) {
  const template = /** @type {HTMLTemplateElement} */ (find(selector));
  return find("*", document.importNode(template.content, true));
}

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/**
 * Leaves unchanged text alone, so that a selection survives a refresh and a screen reader does not repeat it.
 * @type {(element: Element, text: string) => void}
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Likewise, for children that hold no controls.
 * @type {(element: Element, children: Element[]) => void}
 */
export function setChildren(element, children) {
  if (element.textContent !== children.map((child) => child.textContent).join("")) element.replaceChildren(...children);
}

/** @type {(within: Element, figures: [string, string][]) => void} */
export function setFigures(within, figures) {
  const pairs = figures.map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value)));
  setChildren(find(".figures", within), pairs);
}

let toastTimer = 0;

/** @param {string} text */
function tell(text) {
  const inDialog = document.querySelector("dialog[open] .error");
  if (inDialog) return setText(inDialog, text);
  setText(find("#toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => setText(find("#toast"), ""), 6000);
}

/**
 * An event handler that tells the operator what `action` returns or throws.
 * @param {() => Promise<string | void>} action
 */
export function handler(action) {
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    const outcome = await action().catch((error) => error.message);
    if (outcome) tell(outcome);
  };
}

/** @type {(label: string, className: string, action: () => Promise<string | void>) => HTMLElement} */
export const button = (label, className, action) =>
  Object.assign(make("button", className, label), { onclick: handler(action) });
