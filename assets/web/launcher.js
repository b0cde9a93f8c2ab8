// The form that starts a session in a known project, on a prompt or a ticket.

import { field, fill, make } from "./dom.js";
import { folderName } from "./model.js";
import { messageOf, toast } from "./notices.js";

const SANDBOXES = [
  ["none", "None: it asks before it acts"],
  ["bwrap", "bubblewrap: full permissions inside"],
  ["podman", "Podman: full permissions inside"],
];

/**
 * @param {HTMLSelectElement} select
 * @param {string[][]} options each a value and its label
 * @param {string} chosen
 */
function offer(select, options, chosen = "") {
  const elements = options.map(([value, label]) => {
    return make("option", { value, selected: value === chosen }, label);
  });
  fill(select, ...elements);
}

export class Launcher {
  #model;
  #project = make("select", { required: true });
  #ticket = make("select");
  #agent = make("select", { required: true });
  #persona = make("select");
  #sandbox = make("select");
  #worktree = make("input", { type: "checkbox" });
  #name = make("input", { autocomplete: "off", autocapitalize: "none", placeholder: "Optional" });
  #prompt = make("textarea", { rows: 4, placeholder: "Optional" });
  #ticketField = field("Ticket", this.#ticket);
  #personaField = field("Persona", this.#persona);
  #problem = make("p", { class: "problem", role: "alert" });
  #submit = make("button", { class: "primary" }, "Start");

  /**
   * @param {import("./model.js").Model} model
   * @param {AbortSignal} signal
   */
  constructor(model, signal) {
    this.#model = model;
    const form = make(
      "form",
      { class: "launcher" },
      field("Project", this.#project),
      this.#ticketField,
      field("Agent", this.#agent),
      this.#personaField,
      field("Prompt", this.#prompt),
      field("Sandbox", this.#sandbox),
      make("label", { class: "check" }, this.#worktree, "A branch and worktree of its own"),
      field("Name", this.#name),
      this.#problem,
      this.#submit,
    );
    const back = make("a", { class: "back", href: "#/", "aria-label": "Inbox" }, "‹");
    const header = make("header", {}, back, make("h1", { tabindex: -1 }, "New session"));
    const body = make("div", { class: "scroll" }, form);
    this.element = make("section", { class: "session", "aria-label": "New session" }, header, body);
    this.#showTeam({ personas: [], tickets: [] });

    this.#prompt.value = model.shelf.get("draft.new");
    this.#prompt.addEventListener("input", () => model.shelf.set("draft.new", this.#prompt.value));
    this.#project.addEventListener("change", () => this.#attempt(() => this.#readTeam()));
    this.#ticket.addEventListener("change", () => this.#followTicket());
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#attempt(() => this.#start(signal));
    });
    const load = () => {
      if (model.link.isLive && !this.#project.value) this.#attempt(() => this.#readChoices());
    };
    model.link.on("status", load, signal);
    load();
  }

  /** @param {() => Promise<void>} step */
  async #attempt(step) {
    this.#submit.disabled = true;
    this.#problem.textContent = "";
    await step().catch((error) => {
      this.#problem.textContent = messageOf(error);
    });
    this.#submit.disabled = false;
  }

  async #readChoices() {
    const { projects, agents, sandbox } = await this.#model.link.call("choices");
    const places = projects.map((path) => [path, `${folderName(path)} — ${path}`]);
    const titles = agents.map(({ name, title }) => [name, title || name]);
    offer(this.#project, places);
    offer(this.#agent, titles, this.#model.shelf.get("agent"));
    offer(this.#sandbox, SANDBOXES, sandbox);
    if (projects.length === 0) throw new Error("No project is known yet. Start one at your desk.");
    await this.#readTeam();
  }

  async #readTeam() {
    const project = this.#project.value;
    this.#showTeam({ personas: [], tickets: [] });
    const team = await this.#model.link.call("team", { project });
    if (project === this.#project.value) this.#showTeam(team);
  }

  /** @param {Results["team"]} team */
  #showTeam({ personas, tickets }) {
    offer(this.#persona, [["", "None"], ...personas.map(({ name }) => [name, name])]);
    offer(this.#ticket, [["", "None"], ...tickets.map(({ id, title }) => [id, title])]);
    this.#personaField.hidden = personas.length === 0;
    this.#ticketField.hidden = tickets.length === 0;
    this.#followTicket();
  }

  /** A ticket always gets a worktree, and brings its own persona. */
  #followTicket() {
    const hasTicket = this.#ticket.value !== "";
    if (hasTicket !== this.#worktree.disabled) this.#worktree.checked = hasTicket;
    this.#worktree.disabled = hasTicket;
    const [none] = this.#persona.options;
    if (none) none.text = hasTicket ? "The ticket's" : "None";
  }

  /** @param {AbortSignal} signal */
  async #start(signal) {
    const { link, shelf, sessions } = this.#model;
    const { session, warnings } = await link.call("create", {
      project: this.#project.value,
      ticket: this.#ticket.value,
      agent: this.#agent.value,
      persona: this.#persona.value,
      sandbox: this.#sandbox.value,
      worktree: this.#worktree.checked,
      name: this.#name.value.trim(),
      prompt: this.#prompt.value,
    });
    shelf.set("agent", this.#agent.value);
    shelf.set("draft.new", "");
    for (const warning of warnings) toast(warning);
    // The list may not have told of it yet.
    if (!sessions.has(session.id)) sessions.set(session.id, session);
    if (!signal.aborted) location.replace(this.#model.addressOf(session.id));
  }
}
