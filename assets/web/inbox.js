// The first screen: who needs you, and then everyone else by project.

import { arrange, button, make, setText } from "./dom.js";
import { OtherHosts } from "./hosts.js";
import { agentOf, folderName, span } from "./model.js";
import { ask, complain } from "./notices.js";
import { notifyButton } from "./notify.js";
import { currentQuestion } from "./question.js";

/** One session. It lasts as long as that is listed, so that it keeps the focus. */
class Item {
  #name = make("span", { class: "name" });
  #state = make("span", { class: "state" });
  #summary = make("span", { class: "summary" });
  #facts = make("span", { class: "facts" });
  link = make("a", {}, this.#name, this.#state, this.#summary, this.#facts);
  element = make("li", {}, this.link);
  /** @type {import("./question.js").Question | null} */
  question = null;

  /**
   * @param {import("./model.js").Model} model
   * @param {Session} session
   */
  show(model, session) {
    const { word, tone } = model.standing(session);
    const needsYou = model.needsYou(session);
    this.link.href = model.addressOf(session.id);
    this.link.ariaCurrent = location.hash.includes(session.id) ? "page" : null;
    this.element.className = `item ${tone}${needsYou ? " asks" : ""}`;
    setText(this.#name, session.name);
    setText(this.#state, `${word} · ${span(model.now - session.state_since)}`);
    const doing = tone === "working" || needsYou ? session.task : session.last_answer;
    const failure = session.failed && !needsYou ? session.reason : null;
    setText(this.#summary, failure ?? doing ?? session.task ?? session.activity ?? "");
    setText(this.#facts, factsOf(session, needsYou).join(" · "));

    this.question = needsYou ? currentQuestion(model, session, this.question) : null;
    arrange(this.element, this.question ? [this.link, this.question.element] : [this.link]);
  }
}

/**
 * @param {Session} session
 * @param {boolean} withProject
 */
function factsOf(session, withProject) {
  const { lines_added, lines_removed, queued } = session;
  return [
    withProject && folderName(session.project),
    agentOf(session),
    session.persona,
    session.worktree && session.branch,
    session.sandbox !== "none" && "sandboxed",
    lines_added + lines_removed > 0 && `+${lines_added} −${lines_removed}`,
    session.branch_state,
    queued > 0 && `${queued} ${session.queue_pause_reason ? "paused" : "queued"}`,
    session.contradiction && "contradicted claim",
  ].filter(Boolean);
}

class Group {
  list = make("ul");

  /**
   * @param {string} heading
   * @param {string} [path]
   */
  constructor(heading, path) {
    this.element = make("section", {}, make("h2", { title: path }, heading), this.list);
  }
}

export class Inbox {
  #model;
  /** @type {Map<string, Item>} */
  #items = new Map();
  /** @type {Map<string, Group>} by the project's folder */
  #groups = new Map();
  #otherHosts = new OtherHosts();
  #urgent = new Group("Needs you");
  #calm = make("p", { class: "calm" });
  #list = make("div");
  /** It shows however far the list is scrolled. */
  #count = button("", () => this.#list.scrollIntoView(), { class: "count" });

  /** @param {import("./model.js").Model} model */
  constructor(model) {
    this.#model = model;
    const start = make("a", { class: "button", href: "#/new" }, "New session");
    const header = make("header", {}, make("h1", { tabindex: -1 }, "agents"), this.#count, start);
    const unpair = button("Unpair", () => this.#unpair(), { class: "quiet" });
    const footer = make("footer", {}, notifyButton(), unpair);
    const body = make("div", { class: "scroll" }, this.#list, footer);
    this.element = make("section", { id: "inbox", "aria-label": "Inbox" }, header, body);
    this.element.addEventListener("keydown", (event) => this.#step(event));
    model.watch(() => this.refresh());
  }

  refresh() {
    const model = this.#model;
    const sessions = [...model.sessions.values()].sort((a, b) => a.number - b.number);
    for (const id of this.#items.keys()) {
      if (!model.sessions.has(id)) this.#items.delete(id);
    }
    const urgent = sessions.filter((session) => model.needsYou(session));
    // The longest wait is first, so a new question never pushes another from under a finger.
    urgent.sort((a, b) => a.state_since - b.state_since);
    const others = sessions.filter((session) => !urgent.includes(session));
    const projects = [...new Set(others.map((session) => session.project))].sort();

    const elsewhere = this.#otherHosts.refresh(model);
    const waiting = urgent.length + elsewhere.urgent.length;
    const hasSessions = sessions.length > 0 || model.hosts.some((host) => host.sessions.length);

    this.#count.hidden = waiting === 0;
    this.#count.ariaLabel = `${waiting} waiting for you`;
    setText(this.#count, String(waiting));
    setText(this.#calm, hasSessions ? "Nobody needs you." : "There are no sessions yet.");
    const groups = projects.map((project) => {
      const group = this.#groups.get(project) ?? new Group(folderName(project), project);
      this.#groups.set(project, group);
      return this.#filled(
        group,
        others.filter((session) => session.project === project),
      );
    });
    const first = waiting ? this.#filled(this.#urgent, urgent, elsewhere.urgent) : this.#calm;
    arrange(this.#list, [first, ...groups, ...elsewhere.groups]);
    for (const item of this.#items.values()) item.question?.refresh();
  }

  /**
   * @param {Group} group
   * @param {Session[]} sessions
   * @param {HTMLElement[]} more
   */
  #filled(group, sessions, more = []) {
    const elements = sessions.map((session) => {
      const item = this.#items.get(session.id) ?? new Item();
      this.#items.set(session.id, item);
      item.show(this.#model, session);
      return item.element;
    });
    arrange(group.list, [...elements, ...more]);
    return group.element;
  }

  /**
   * The arrow keys go from session to session.
   * @param {KeyboardEvent} event
   */
  #step(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const links = [...this.#list.querySelectorAll("li > a[href]")];
    const index = links.findIndex((link) => link.parentElement?.contains(document.activeElement));
    /** @type {HTMLElement | undefined} */ (links[index + step])?.focus();
  }

  async #unpair() {
    const body = "It will need a new code to see your sessions again.";
    if (!(await ask("Unpair this device?", body, ["Unpair"]))) return;
    const { link } = this.#model;
    // The connection may end before the reply has come.
    link.call("unpair").catch((error) => link.status === "revoked" || complain(error));
  }
}
