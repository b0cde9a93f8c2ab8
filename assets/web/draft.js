// The prompt that is being written for a session, and what has become of sending it. It outlasts
// the view that shows it, and the page.

import { hasCode } from "./link.js";
import { announce, ask, messageOf } from "./notices.js";

/** Less than the gateway takes in one message, which would end the connection. */
const MAX_BYTES = 250000;
const DOUBT = "This prompt may have arrived already. Look before you send it again.";

/** @type {Map<string, Draft>} by the session's id */
const drafts = new Map();

/**
 * @param {import("./model.js").Model} model
 * @param {string} id
 */
export function draftOf(model, id) {
  const draft = drafts.get(id) ?? new Draft(model, id);
  drafts.set(id, draft);
  return draft;
}

class Draft {
  #model;
  #id;
  #failure = "";
  isSending = false;

  /**
   * @param {import("./model.js").Model} model
   * @param {string} id
   */
  constructor(model, id) {
    this.#model = model;
    this.#id = id;
  }

  get text() {
    return this.#model.shelf.get(`draft.${this.#id}`);
  }

  set text(text) {
    this.#model.shelf.set(`draft.${this.#id}`, text);
    if (!text) this.#setDoubt(false);
  }

  get problem() {
    const isInDoubt = !this.isSending && this.#model.shelf.get(`doubt.${this.#id}`);
    return this.#failure || (isInDoubt ? DOUBT : "");
  }

  /** @param {boolean} isInDoubt */
  #setDoubt(isInDoubt) {
    this.#model.shelf.set(`doubt.${this.#id}`, isInDoubt ? "yes" : "");
  }

  async send() {
    const { text } = this;
    this.isSending = true;
    this.#failure = "";
    this.#model.changed();
    try {
      if (await this.#deliver(text)) {
        // What was typed meanwhile stays.
        if (this.text.startsWith(text)) this.text = this.text.slice(text.length);
        announce("The prompt is on its way");
      }
    } catch (error) {
      if (!hasCode(error, "lost", "unavailable")) this.#failure = messageOf(error);
    }
    this.isSending = false;
    this.#model.changed();
  }

  /**
   * Returns false if the reader has thought better of it.
   * @param {string} text
   */
  async #deliver(text) {
    if (new Blob([JSON.stringify(text)]).size > MAX_BYTES) {
      throw new Error("A prompt from here has at most 250 kB.");
    }
    try {
      await this.#attempt(text, false);
    } catch (error) {
      if (!this.#model.isDevice || !hasCode(error, "prompt_would_change")) throw error;
      if (!(await ask("Type it anyway?", messageOf(error), ["Type it anyway"]))) return false;
      await this.#attempt(text, true);
    }
    return true;
  }

  /**
   * The doubt is stored first, and lifted only by a clear reply.
   * @param {string} text
   * @param {boolean} raw
   */
  async #attempt(text, raw) {
    this.#setDoubt(true);
    try {
      await this.#model.link.call("send", { session: this.#id, text, raw });
      this.#setDoubt(false);
    } catch (error) {
      this.#setDoubt(hasCode(error, "lost", "unavailable"));
      throw error;
    }
  }
}
