// What a session asks, whole, with a button for each answer that it takes from here.

import { button, make } from "./dom.js";
import { announce, complain } from "./notices.js";

/** A tap that was on its way to something else must not answer. */
const SETTLE_MILLIS = 500;

/**
 * Differs whenever a new view is needed. Empty if the session asks nothing.
 * @param {Session} session
 */
function questionKey(session) {
  if (session.state !== "blocked" && !session.failed) return "";
  return JSON.stringify([session.state, session.dialog ?? session.reason]);
}

/**
 * The view of what a session asks now: the one that is shown, unless that is out of date.
 * @param {import("./model.js").Model} model
 * @param {Session} session
 * @param {Question | null} shown
 */
export function currentQuestion(model, session, shown) {
  const key = questionKey(session);
  if (!key) return null;
  return key === shown?.key ? shown : new Question(model, session);
}

/**
 * @param {Dialog} dialog
 * @returns {{label: string, answer: string | number, style?: string}[]}
 */
function answersTo(dialog) {
  const answers = [];
  if (dialog.whole && dialog.permission && dialog.can_allow) {
    answers.push({ label: "Allow once", answer: "allow", style: "primary" });
  }
  if (dialog.whole && !dialog.permission) {
    const all = dialog.choices.map((label, index) => ({
      label,
      answer: index + 1,
      style: "choice",
    }));
    answers.push(...all.filter(({ answer }) => !dialog.manual.includes(answer)));
  }
  if (dialog.can_deny)
    answers.push({ label: dialog.permission ? "Deny" : "Decline", answer: "deny" });
  return answers;
}

export class Question {
  #model;
  #session;
  /** @type {HTMLButtonElement[]} */
  #buttons = [];
  #isSending = false;
  #settling = 0;
  #place = Number.NaN;

  /**
   * @param {import("./model.js").Model} model
   * @param {Session} session
   */
  constructor(model, session) {
    this.#model = model;
    this.#session = session;
    this.key = questionKey(session);
    const { dialog } = session;
    const text = dialog?.question || session.reason || "It is waiting for a person.";
    this.element = make("div", { class: "question" }, make("pre", {}, text));
    if (dialog && model.mayPrompt) this.#offer(dialog);
  }

  /** @param {Dialog} dialog */
  #offer(dialog) {
    const answers = answersTo(dialog);
    this.#buttons = answers.map(({ label, answer, style }) => {
      return button(label, () => this.#answer(dialog, answer), { class: style });
    });
    this.element.append(make("div", { class: "buttons" }, ...this.#buttons));
    // A permission's other choices would allow for good, and are best not advertised.
    const others = dialog.choices.filter((_, index) => {
      return !dialog.permission && !answers.some(({ answer }) => answer === index + 1);
    });
    if (others.length > 0) this.element.append(make("p", {}, `Also: ${others.join(" · ")}`));
    this.element.append(make("p", { class: "note" }, ...this.#advice(dialog)));
  }

  /**
   * @param {Dialog} dialog
   * @returns {import("./dom.js").Child[]}
   */
  #advice(dialog) {
    const isUnknown = dialog.choices.length === 0 && !dialog.can_allow;
    const hidden = !isUnknown && !dialog.whole && "A part of this may be hidden. ";
    if (!isUnknown && !hidden && dialog.manual.length === 0) return [];
    const what = isUnknown ? "This is answered" : "Any other answer is given";
    if (!this.#model.isDevice) return [hidden, `${what} by the session's owner.`];
    const href = this.#model.addressOf(this.#session.id, "terminal");
    return [hidden, `${what} in `, make("a", { href }, "the terminal"), "."];
  }

  /** To be called once it has been put in its place, and after every change. */
  refresh() {
    const place = this.element.offsetTop;
    if (place !== this.#place) this.pause();
    this.#place = place;
    this.#showButtons();
  }

  /** Its buttons have just come under the finger. */
  pause() {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = 0;
      this.refresh();
    }, SETTLE_MILLIS);
    this.#showButtons();
  }

  #showButtons() {
    const isOff = this.#settling !== 0 || this.#isSending || !this.#model.link.isLive;
    for (const each of this.#buttons) each.ariaDisabled = String(isOff);
  }

  /**
   * @param {Dialog} dialog
   * @param {string | number} answer
   */
  async #answer(dialog, answer) {
    this.#isSending = true;
    this.refresh();
    try {
      const fields = { session: this.#session.id, dialog: dialog.id, answer };
      await this.#model.link.call("answer", fields);
      announce(`${this.#session.name} has its answer`);
    } catch (error) {
      complain(error);
    }
    this.#isSending = false;
    this.refresh();
  }
}
