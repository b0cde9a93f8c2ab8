// What a session has changed, file by file. A file's lines are read once it is opened.

import { arrange, counted, fill, make } from "./dom.js";
import { messageOf } from "./notices.js";

/** A change of at most this many files and lines is shown open. */
const FEW_FILES = 10;
const FEW_LINES = 600;
const MAX_LINES = 5000;

/** @param {{lines_added: number, lines_removed: number}} change */
function figures({ lines_added, lines_removed }) {
  const more = make("span", { class: "added" }, `+${lines_added}`);
  const less = make("span", { class: "removed" }, `−${lines_removed}`);
  return make("span", { class: "figures" }, more, " ", less);
}

/** @param {string} hunks */
function drawLines(hunks) {
  let oldNumber = 0;
  let newNumber = 0;
  return hunks.split("\n").flatMap((line) => {
    const start = /^@@+ -(\d+).*? \+(\d+)/.exec(line);
    if (start) {
      oldNumber = Number(start[1]);
      newNumber = Number(start[2]);
    }
    const style = { "+": "added", "-": "removed", " ": "same" }[line.charAt(0)] ?? "hunk";
    const number = { hunk: "", removed: oldNumber }[style] ?? newNumber;
    if (style === "removed" || style === "same") oldNumber += 1;
    if (style === "added" || style === "same") newNumber += 1;
    const text = make("span", {}, line);
    return line ? [make("div", { class: `line ${style}`, "data-number": number }, text)] : [];
  });
}

class File {
  #link;
  #session;
  #summary = make("summary");
  #lines = make("div", { class: "lines" });
  element = make("details", { class: "file" }, this.#summary, this.#lines);
  /** The version that shows, or is being read. */
  #version = "";

  /**
   * @param {import("./link.js").Link} link
   * @param {string} session
   * @param {ChangedFile} change
   * @param {boolean} isOpen
   */
  constructor(link, session, change, isOpen) {
    this.#link = link;
    this.#session = session;
    this.change = change;
    this.element.open = isOpen;
  }

  /** @param {ChangedFile} change */
  show(change) {
    this.change = change;
    const tags = [
      change.status !== "modified" && make("span", { class: "tag" }, change.status),
      change.binary && make("span", { class: "tag" }, "binary"),
      change.conflict && make("span", { class: "tag warning" }, "conflict"),
      change.runs_later && make("span", { class: "tag warning" }, "runs later"),
    ];
    const lines = !change.binary && figures(change);
    fill(this.#summary, make("span", { class: "path" }, change.label), ...tags, lines);
  }

  async read() {
    const { path, renamed_from, binary, version } = this.change;
    if (!this.element.open || this.#version === `read ${version}`) return;
    this.#version = `read ${version}`;
    const note = (/** @type {string} */ text) => make("p", { class: "note" }, text);
    if (binary) return fill(this.#lines, note("This file is not text."));
    try {
      const fields = { session: this.#session, path, renamed_from };
      const { text, truncated } = await this.#link.call("read_change", fields);
      const lines = drawLines(text);
      const isCut = truncated || lines.length > MAX_LINES;
      const rest = isCut && note("The rest is too long to show here.");
      fill(this.#lines, ...lines.slice(0, MAX_LINES), rest, !text && note("No line has changed."));
    } catch (error) {
      this.#version = "";
      fill(this.#lines, note(messageOf(error)));
    }
  }
}

export class Diff {
  /** @type {Topic} */
  topic = "diff";
  /** @type {Map<string, File>} */
  #files = new Map();
  #total = make("p", { class: "total" }, "Looking…");
  #list = make("div");
  /** Files are read one after another, which keeps within the connection's limits. */
  #reading = Promise.resolve();

  /**
   * @param {import("./model.js").Model} model
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(model, id, signal) {
    const claim = make("p", { class: "problem" });
    const content = make("div", { class: "diff" }, claim, this.#total, this.#list);
    const attributes = { class: "scroll", tabindex: 0, role: "region", "aria-label": "Diff" };
    this.element = make("div", attributes, content);
    model.link.on("diff", (diff) => diff.session === id && this.#take(model.link, diff), signal);
    const showClaim = () => {
      const text = model.sessions.get(id)?.contradiction;
      claim.textContent = text ? `Its tools contradict the claim “${text}”.` : "";
    };
    model.watch(showClaim, signal);
  }

  /** @param {string} problem */
  fail(problem) {
    this.#total.textContent = problem;
  }

  /**
   * @param {import("./link.js").Link} link
   * @param {Messages["diff"]} diff
   */
  #take(link, diff) {
    const isSmall = diff.count <= FEW_FILES && diff.lines_added + diff.lines_removed <= FEW_LINES;
    const before = this.#files;
    this.#files = new Map();
    for (const change of diff.files) {
      const file = before.get(change.path) ?? new File(link, diff.session, change, isSmall);
      file.element.ontoggle = () => this.#read(file);
      file.show(change);
      this.#files.set(change.path, file);
      this.#read(file);
    }
    const files = [...this.#files.values()].map((file) => file.element);
    arrange(this.#list, files);
    const more = diff.count > files.length ? `, of which ${files.length} are listed` : "";
    if (diff.count === 0) fill(this.#total, "Nothing has changed.");
    else fill(this.#total, `${counted(diff.count, "file")}${more} `, figures(diff));
  }

  /** @param {File} file */
  #read(file) {
    this.#reading = this.#reading.then(() => file.read());
  }
}
