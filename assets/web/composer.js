// The prompt box, with the prompts that wait in the session's queue.

import { button, counted, fill, isComposing, make, setText } from "./dom.js";
import { draftOf } from "./draft.js";
import { hasEnded, runsAgent } from "./model.js";
import { complain } from "./notices.js";

export class Composer {
  #model;
  #id;
  #draft;
  #queue = make("div", { class: "queue" });
  #problem = make("p", { class: "problem", role: "alert" });
  #box = make("textarea", { rows: 1, "aria-label": "Prompt", enterkeyhint: "enter" });
  #submit = button("Send", () => this.#draft.send(), { class: "primary" });

  /**
   * @param {import("./model.js").Model} model
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(model, id, signal) {
    this.#model = model;
    this.#id = id;
    this.#draft = draftOf(model, id);
    const entry = make("div", { class: "entry" }, this.#box, this.#submit);
    this.element = make("div", { class: "composer" }, this.#queue, this.#problem, entry);
    this.#box.addEventListener("input", () => {
      this.#draft.text = this.#box.value;
      this.#fitHeight();
      this.#refresh();
    });
    this.#box.addEventListener("keydown", (event) => this.#onKey(event));
    // A tap on it must not close the phone's keyboard.
    this.#submit.addEventListener("mousedown", (event) => event.preventDefault());
    requestAnimationFrame(() => this.#fitHeight());
    model.link.on("queue", (queue) => queue.session === id && this.#showQueue(queue), signal);
    model.watch(() => this.#refresh(), signal);
  }

  #refresh() {
    const session = this.#model.sessions.get(this.#id);
    if (!session) return;
    if (this.#box.value !== this.#draft.text) {
      this.#box.value = this.#draft.text;
      this.#fitHeight();
    }
    setText(this.#problem, this.#draft.problem);
    const waits = ["working", "blocked", "starting"].includes(session.state) || session.queued > 0;
    setText(this.#submit, waits ? "Queue" : "Send");
    const isOff = this.#draft.isSending || !this.#model.link.isLive || hasEnded(session);
    this.#submit.ariaDisabled = String(isOff || !this.#box.value.trim());
    const purpose = runsAgent(session) ? "Prompt" : "A line for";
    this.#box.placeholder = `${purpose} ${session.name}`;
    // A link is told only how many wait.
    if (!this.#model.isDevice) {
      const paused = session.queue_pause_reason ? `, paused: ${session.queue_pause_reason}` : "";
      setText(
        this.#queue,
        session.queued ? `${counted(session.queued, "prompt")} queued${paused}` : "",
      );
    }
  }

  /** @param {Queue} queue */
  #showQueue({ prompts, paused, obstacle }) {
    const { link } = this.#model;
    const session = this.#id;
    const lines = prompts.map(({ id, text, sending }) => {
      const cancel = () => link.call("cancel", { session, prompt: id }).catch(complain);
      const action = sending
        ? make("i", {}, "sending…")
        : button("Cancel", cancel, { class: "quiet" });
      return make("p", {}, make("span", {}, make("b", {}, "Queued "), text), action);
    });
    const resume = () => link.call("resume", { session }).catch(complain);
    const why = paused ? `Paused: ${paused}` : obstacle && `Waiting: it ${obstacle}`;
    const action = paused && button("Resume", resume, { class: "quiet" });
    const notice = make("p", { class: "why" }, make("span", {}, why), action);
    fill(this.#queue, lines.length > 0 && why && notice, ...lines);
  }

  #fitHeight() {
    this.#box.style.height = "";
    if (this.#box.value) this.#box.style.height = `${this.#box.scrollHeight + 2}px`;
  }

  /**
   * On a phone, Enter is the only way to a new line.
   * @param {KeyboardEvent} event
   */
  #onKey(event) {
    const hasKeys = matchMedia("(pointer: fine)").matches;
    const sends = event.ctrlKey || event.metaKey || (hasKeys && !event.shiftKey);
    if (event.key !== "Enter" || isComposing(event) || !sends) return;
    event.preventDefault();
    this.#submit.click();
  }
}
