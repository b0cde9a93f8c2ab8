// Builds elements. A string always becomes text, and nothing here parses HTML.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * An attribute that is false or undefined is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * Moves only what is out of place, so that the focus and a selection stay.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children].filter((old) => !wanted.has(old))) child.remove();
  for (const [index, child] of children.entries()) {
    const present = parent.children[index] ?? null;
    if (present !== child) parent.insertBefore(child, present);
  }
}

/**
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {Record<string, string | boolean | undefined>} attributes
 */
export function button(label, action, attributes = {}) {
  const element = make("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", () => {
    if (element.ariaDisabled !== "true") action();
  });
  return element;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return make("label", { class: "field" }, make("span", {}, label), control);
}

/**
 * Only an address of the web becomes a link.
 * @param {string | undefined} address
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function outsideLink(address, ...children) {
  if (!address || !/^https?:\/\//.test(address)) return make("span", {}, ...children);
  const attributes = { href: address, title: address, target: "_blank", rel: "noreferrer" };
  return make("a", attributes, ...children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {HTMLElement} scroller */
export function isAtEnd(scroller) {
  const NEAR = 40;
  return scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR;
}

/**
 * Keeps a scrolling element at its end, for as long as the reader leaves it there.
 * @param {HTMLElement} scroller
 * @param {HTMLElement} content
 * @param {AbortSignal} signal
 */
export function followEnd(scroller, content, signal) {
  const following = { isOn: true };
  let lastTop = 0;
  scroller.addEventListener("scroll", () => {
    if (isAtEnd(scroller)) following.isOn = true;
    else if (scroller.scrollTop < lastTop) following.isOn = false;
    lastTop = scroller.scrollTop;
  });
  const observer = new ResizeObserver(() => {
    if (following.isOn) scroller.scrollTop = scroller.scrollHeight;
  });
  observer.observe(scroller);
  observer.observe(content);
  signal.addEventListener("abort", () => observer.disconnect());
  return following;
}

/**
 * Adds something above what is being read, which stays where it is.
 * @param {HTMLElement} scroller
 * @param {() => void} add
 */
export function keepPlace(scroller, add) {
  const below = scroller.scrollHeight - scroller.scrollTop;
  add();
  scroller.scrollTop = scroller.scrollHeight - below;
}

/**
 * Whether a key belongs to an input method. Safari says so only by this number.
 * @param {KeyboardEvent} event
 */
export function isComposing(event) {
  return event.isComposing || event.keyCode === 229;
}
