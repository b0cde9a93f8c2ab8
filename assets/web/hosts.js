// The sessions of the other hosts. Each only links to its own host's page, and is acted on there.

import { arrange, make, setText } from "./dom.js";
import { span } from "./model.js";

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/**
 * Null if the host has no page that this device could reach.
 * @param {OtherHost} host
 * @param {OtherSession} session
 */
function addressOn(host, session) {
  if (!host.url || host.url === location.origin) return null;
  const isOnlyThere = LOOPBACK.test(new URL(host.url).hostname);
  if (isOnlyThere && !LOOPBACK.test(location.hostname)) return null;
  return `${host.url}/#/session/${encodeURIComponent(session.id)}`;
}

class Item {
  #name = make("span", { class: "name" });
  #state = make("span", { class: "state" });
  #summary = make("span", { class: "summary" });
  #facts = make("span", { class: "facts" });
  #link = make("a", { rel: "noreferrer" }, this.#name, this.#state, this.#summary, this.#facts);
  element = make("li", {}, this.#link);

  /**
   * @param {OtherHost} host
   * @param {OtherSession} session
   * @param {number} now
   */
  show(host, session, now) {
    const address = addressOn(host, session);
    if (address) this.#link.href = address;
    else this.#link.removeAttribute("href");
    const tones = { working: "working", done: "done", failed: "failed", unreachable: "ended" };
    const usual = tones[/** @type {keyof tones} */ (session.label)] ?? "idle";
    const tone = session.label === "needs you" ? "blocked" : usual;
    this.element.className = `item ${tone}${session.needs_you ? " asks" : ""}`;
    const word = session.label === "unknown" ? "running" : session.label;
    const age = host.unreachable ? "" : ` · ${span(now - session.state_since)}`;
    setText(this.#name, `${host.name}:${session.name}`);
    setText(this.#state, word + age);
    setText(this.#summary, session.reason ?? "");
    const place = address ? `opens ${new URL(address).host}` : "no page to open";
    setText(this.#facts, [session.project, session.agent, place].filter(Boolean).join(" · "));
  }
}

/** Keeps each element for as long as its session is listed, so that it keeps the focus. */
export class OtherHosts {
  /** @type {Map<string, Item>} */
  #items = new Map();
  /** @type {Map<string, {element: HTMLElement, heading: HTMLElement, list: HTMLElement}>} */
  #groups = new Map();

  /**
   * @param {import("./model.js").Model} model
   * @returns {{urgent: HTMLElement[], groups: HTMLElement[]}}
   */
  refresh(model) {
    const before = this.#items;
    this.#items = new Map();
    /** @type {HTMLElement[]} */
    const urgent = [];
    const groups = model.hosts.flatMap((host) => {
      const calm = [];
      for (const session of host.sessions) {
        const key = `${host.name}/${session.id}`;
        const item = before.get(key) ?? new Item();
        this.#items.set(key, item);
        item.show(host, session, model.now);
        if (session.needs_you) urgent.push(item.element);
        else calm.push(item.element);
      }
      const group = this.#groupOf(host.name);
      setText(group.heading, host.unreachable ? `${host.name} · unreachable` : host.name);
      arrange(group.list, calm);
      return calm.length || host.unreachable ? [group.element] : [];
    });
    return { urgent, groups };
  }

  /** @param {string} name */
  #groupOf(name) {
    let group = this.#groups.get(name);
    if (!group) {
      const [heading, list] = [make("h2"), make("ul")];
      group = { element: make("section", {}, heading, list), heading, list };
      this.#groups.set(name, group);
    }
    return group;
  }
}
