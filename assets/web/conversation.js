// A session's conversation, rendered to the width of the screen.

import { button, followEnd, keepPlace, make, outsideLink } from "./dom.js";
import { runsAgent } from "./model.js";
import { complain } from "./notices.js";

/** Any other tag becomes a span. */
const TAGS = new Set(
  "p blockquote pre code ul ol li table tr th td em strong del br hr".split(" "),
);

/**
 * @param {Markup} node
 * @returns {Node | string}
 */
function render(node) {
  if (typeof node === "string") return node;
  const children = node.children.map(render);
  if (node.tag === "a") return outsideLink(node.href, ...children);
  if (node.tag === "thead") return make("tr", {}, ...children);
  if (/^h\d$/.test(node.tag)) return make("h2", { class: node.tag }, ...children);
  const tag = /** @type {keyof HTMLElementTagNameMap} */ (TAGS.has(node.tag) ? node.tag : "span");
  // What scrolls sideways must be reachable by keyboard.
  const tabindex = tag === "pre" || tag === "table" ? 0 : undefined;
  return make(tag, { start: node.start, tabindex }, ...children);
}

/**
 * @param {string} style
 * @param {import("./dom.js").Child[]} label
 * @param {Node} body
 */
function folded(style, label, body) {
  return make("details", { class: style }, make("summary", {}, ...label), body);
}

/**
 * @param {Entry} entry
 * @returns {HTMLElement}
 */
function elementOf(entry) {
  const rendered = () => make("div", { class: "markup" }, ...(entry.markup ?? []).map(render));
  const speaker = (/** @type {string} */ who) => make("span", { class: "unseen" }, `${who}: `);
  switch (entry.kind) {
    case "prompt":
      return make("div", { class: "prompt" }, speaker("Prompt"), entry.text);
    case "thinking":
      return folded("aside", ["Thinking"], rendered());
    case "summary":
      return folded("aside", ["Summary of earlier turns"], rendered());
    case "tool_call": {
      const label = [make("b", {}, entry.tool), " ", make("span", {}, entry.subject)];
      return folded("tool", label, make("pre", {}, entry.text));
    }
    case "tool_result":
      return make(
        "pre",
        { class: entry.failed ? "result failed" : "result" },
        entry.text || "(empty)",
      );
    default:
      return make("div", { class: "reply" }, speaker("Agent"), rendered());
  }
}

export class Conversation {
  /** @type {Topic} */
  topic = "activity";
  #link;
  #id;
  /** @type {{entry: Entry, element: HTMLElement}[]} */
  #items = [];
  /** @type {string | null} */
  #conversation = null;
  /** The position from which on we have it. */
  #start = 0;
  #list = make("div", { class: "entries" });
  #earlier = button("Earlier messages", () => this.#readEarlier(), {
    class: "quiet",
    hidden: true,
  });
  #note = make("p", { class: "note" });

  /**
   * @param {import("./model.js").Model} model
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(model, id, signal) {
    this.#link = model.link;
    this.#id = id;
    const content = make("div", { class: "conversation" }, this.#earlier, this.#list, this.#note);
    const attributes = {
      class: "scroll",
      tabindex: 0,
      role: "region",
      "aria-label": "Conversation",
    };
    this.element = make("div", attributes, content);
    const following = followEnd(this.element, content, signal);
    // What the reader opens must not run away upwards.
    this.#list.addEventListener("click", (event) => {
      if (/** @type {Element} */ (event.target).closest("summary")) following.isOn = false;
    });

    let hasHeard = false;
    const showNote = () => {
      const session = model.sessions.get(id);
      let note = "";
      if (session?.state === "working") note = "Working…";
      else if (session && hasHeard && this.#items.length === 0) {
        note = runsAgent(session)
          ? "Nothing has been said yet."
          : "This program has only a terminal.";
      }
      this.#note.textContent = note;
    };
    /** @param {Messages["activity"]} news */
    const take = (news) => {
      if (news.session !== id) return;
      hasHeard = true;
      this.#take(news);
      showNote();
    };
    model.link.on("activity", take, signal);
    model.watch(showNote, signal);
  }

  /** @param {Messages["activity"]} news */
  #take({ conversation_id, from, entries, reset }) {
    // After a new connection, what is still right stays, and so does the place in it.
    const joins = this.#items.some(({ entry }) => entry.position === from);
    if (reset && !(joins && conversation_id === this.#conversation)) {
      this.#cut(0);
      this.#start = from;
      this.#conversation = conversation_id;
    }
    const first = this.#items.filter(({ entry }) => entry.position < from).length;
    const differs = entries.findIndex((entry, index) => {
      return JSON.stringify(entry) !== JSON.stringify(this.#items[first + index]?.entry);
    });
    const same = differs < 0 ? entries.length : differs;
    this.#cut(first + same);
    this.#add(entries.slice(same), this.#items, this.#list);
    this.#earlier.hidden = this.#start === 0;
  }

  /** @param {number} length */
  #cut(length) {
    for (const { element } of this.#items.splice(length)) element.remove();
  }

  /**
   * A tool's result goes into the fold of its call.
   * @param {Entry[]} entries
   * @param {{entry: Entry, element: HTMLElement}[]} items
   * @param {ParentNode} parent
   */
  #add(entries, items, parent) {
    for (const entry of entries) {
      let element = elementOf(entry);
      let home = parent;
      if (entry.kind === "tool_result") {
        const call = items.findLast((item) => {
          return item.entry.kind === "tool_call" && item.entry.call_id === entry.call_id;
        });
        if (call) home = call.element;
        else element = folded("tool", ["Result"], element);
        if (entry.failed) call?.element.querySelector("b")?.append(" (failed)");
      }
      home.append(element);
      items.push({ entry, element });
    }
  }

  async #readEarlier() {
    const before = this.#start;
    const page = await this.#link
      .call("read_activity", { session: this.#id, before })
      .catch(complain);
    if (!page || before !== this.#start || page.conversation_id !== this.#conversation) return;
    /** @type {{entry: Entry, element: HTMLElement}[]} */
    const items = [];
    const fragment = document.createDocumentFragment();
    this.#add(page.entries, items, fragment);
    this.#items.unshift(...items);
    this.#start = page.from;
    keepPlace(this.element, () => {
      this.#list.prepend(fragment);
      this.#earlier.hidden = this.#start === 0;
    });
  }
}
