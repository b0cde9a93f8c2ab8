// The page's own words to the reader: toasts, announcements and questions.

import { button, byId, make } from "./dom.js";

const TOAST_MILLIS = 4000;
const PROBLEM_MILLIS = 12000;
/** For each character. */
const MILLIS_TO_READ = 60;
const MAX_TOASTS = 3;

/**
 * @param {string} text
 * @param {boolean} isProblem
 */
export function toast(text, isProblem = false) {
  const toasts = byId("toasts");
  const element = make("p", { class: isProblem ? "toast problem" : "toast" }, sentence(text));
  const others = [...toasts.children].filter((other) => other.textContent !== element.textContent);
  toasts.replaceChildren(...others.slice(1 - MAX_TOASTS), element);
  element.addEventListener("click", () => element.remove());
  setTimeout(
    () => element.remove(),
    Math.max(isProblem ? PROBLEM_MILLIS : TOAST_MILLIS, text.length * MILLIS_TO_READ),
  );
}

/** @param {unknown} error */
export function complain(error) {
  toast(messageOf(error), true);
}

/** @param {unknown} error */
export function messageOf(error) {
  return sentence(error instanceof Error ? error.message : String(error));
}

/**
 * The server's messages begin in lower case, as on a command line.
 * @param {string} text
 */
function sentence(text) {
  return text.replace(/^(the|this|that|a|an|no|it|too|cannot|nothing|only) /, (word) => {
    return word.charAt(0).toUpperCase() + word.slice(1);
  });
}

/**
 * For a screen reader alone.
 * @param {string} text
 */
export function announce(text) {
  byId("announcer").textContent = text;
}

/**
 * Returns the label that was picked, or null.
 * @param {string} title
 * @param {import("./dom.js").Child} body
 * @param {string[]} labels
 * @returns {Promise<string | null>}
 */
export function ask(title, body, labels) {
  const dialog = make("dialog", { "aria-labelledby": "question", closedby: "any" });
  const choices = labels.map((label) => button(label, () => dialog.close(label)));
  // Enter must not confirm by accident.
  const close = button(labels.length ? "Cancel" : "Close", () => dialog.close(), {
    class: "quiet",
    autofocus: true,
  });
  dialog.append(
    make("h2", { id: "question" }, title),
    make("div", { class: "body" }, body),
    make("div", { class: "buttons" }, ...choices, close),
  );
  document.body.append(dialog);
  dialog.showModal();
  const dismiss = () => dialog.close();
  addEventListener("hashchange", dismiss);
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      removeEventListener("hashchange", dismiss);
      dialog.remove();
      resolve(dialog.returnValue || null);
    });
  });
}
