// A session's live screen, with its scrollback. It never changes the session's size: a screen that
// is too wide is scaled down a little, and then panned.

import { button, followEnd, isAtEnd, keepPlace, make } from "./dom.js";
import { Keyboard } from "./keyboard.js";
import { hasEnded } from "./model.js";
import { complain } from "./notices.js";
import { BACKGROUND, colorOf, drawRow, FOREGROUND } from "./rows.js";

/** Of the font's size, in a monospace font. */
const CELL_WIDTH = 0.61;
const PADDING = 16;
const SMALLEST_FONT = 10;
const LARGEST_FONT = 14;
/** For this long after a key, the view pans to the cursor. */
const ECHO_MILLIS = 2000;

export class Terminal {
  /** @type {Topic} */
  topic = "screen";
  #model;
  #id;
  /** @type {Frame | null} the last, for all but its lines */
  #frame = null;
  /** @type {Map<number, Run[]>} the rows that are yet to be drawn */
  #pending = new Map();
  /** @type {number | null} while the scrollback shows, where its first row is */
  #scrollbackStart = null;
  #isFitted = false;
  #following;
  #typedAt = 0;

  #scrollback = make("div");
  #rows = make("div");
  #cursor = make("div", { class: "cursor", hidden: true });
  #grid = make("div", { class: "grid" }, this.#scrollback);
  #scroller = make("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Screen" });
  #earlier = button("Earlier output", () => this.#readEarlier(), { class: "quiet", hidden: true });
  #live = button("Paused · back to live", () => this.#goLive(), { class: "primary", hidden: true });
  #fit = button("Fit", () => this.#toggleFit(), { class: "quiet", "aria-pressed": "false" });

  /**
   * @param {import("./model.js").Model} model
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(model, id, signal) {
    this.#model = model;
    this.#id = id;
    this.#grid.append(make("div", { class: "screen" }, this.#rows, this.#cursor));
    this.#scroller.append(this.#grid);
    const tools = make("div", { class: "tools" }, this.#earlier, this.#live, this.#fit);
    this.element = make("div", { class: "terminal" }, tools, this.#scroller);
    this.#following = followEnd(this.#scroller, this.#grid, signal);
    if (model.isDevice) this.#addKeyboard(signal);

    model.link.on("screen", (frame) => frame.session === id && this.#take(frame), signal);
    document.addEventListener("selectionchange", () => this.#draw(), { signal });
    addEventListener("resize", () => this.#scale(), { signal });
  }

  /** @param {AbortSignal} signal */
  #addKeyboard(signal) {
    const keyboard = new Keyboard((keys) => {
      if (this.#scrollbackStart !== null) this.#goLive();
      this.#typedAt = Date.now();
      this.#model.link.call("keys", { session: this.#id, keys }).catch(complain);
    });
    this.element.append(keyboard.element);
    this.#scroller.addEventListener("click", (event) => {
      const isOnLink = /** @type {Element} */ (event.target).closest("a");
      if (!isOnLink && !this.#hasSelection() && this.#scrollbackStart === null) keyboard.focus();
    });
    const offer = () => {
      const session = this.#model.sessions.get(this.#id);
      keyboard.element.hidden = !session || session.headless || hasEnded(session);
    };
    this.#model.watch(offer, signal);
  }

  /** @param {Frame} frame */
  #take(frame) {
    this.#frame = frame;
    for (const [index, runs] of Object.entries(frame.lines)) this.#pending.set(Number(index), runs);
    this.#draw();
  }

  #hasSelection() {
    const selection = getSelection();
    return selection?.isCollapsed === false && this.#grid.contains(selection.anchorNode);
  }

  get #colors() {
    return { ...this.#model.colors, ...this.#frame?.colors };
  }

  /** Nothing moves under a selection, or below the scrollback that is being read. */
  #draw() {
    const frame = this.#frame;
    if (!frame || this.#scrollbackStart !== null || this.#hasSelection()) return;
    const colors = this.#colors;
    const rows = this.#rows;
    while (rows.children.length > frame.rows) rows.lastElementChild?.remove();
    while (rows.children.length < frame.rows) rows.append(drawRow([], colors));
    for (const [index, runs] of this.#pending)
      rows.children[index]?.replaceWith(drawRow(runs, colors));
    this.#pending.clear();
    this.#hideBlankEnd(frame.cursor?.row ?? 0);

    this.#scroller.style.color = colorOf(FOREGROUND, colors);
    this.#scroller.style.backgroundColor = colorOf(BACKGROUND, colors);
    this.#cursor.hidden = !frame.cursor;
    this.#cursor.style.setProperty("--col", String(frame.cursor?.col ?? 0));
    this.#cursor.style.setProperty("--row", String(frame.cursor?.row ?? 0));
    this.#earlier.hidden = !this.#model.isDevice || frame.scrollback_end === 0;
    this.#scale();
    if (frame.cursor && Date.now() - this.#typedAt < ECHO_MILLIS) {
      this.#cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
      this.#following.isOn = isAtEnd(this.#scroller);
    }
  }

  /**
   * So that the end of a tall screen is its last line of text, even above a phone's keyboard.
   * @param {number} cursorRow
   */
  #hideBlankEnd(cursorRow) {
    const rows = /** @type {HTMLElement[]} */ ([...this.#rows.children]);
    const last = rows.findLastIndex((row) => row.firstElementChild || row.textContent.trim());
    for (const [index, row] of rows.entries()) row.hidden = index > Math.max(last, cursorRow);
  }

  #scale() {
    if (!this.#frame) return;
    const fitting = (this.#scroller.offsetWidth - PADDING) / this.#frame.cols / CELL_WIDTH;
    const size = Math.min(
      LARGEST_FONT,
      this.#isFitted ? fitting : Math.max(SMALLEST_FONT, fitting),
    );
    this.#grid.style.fontSize = `${size}px`;
    this.#grid.style.width = `${this.#frame.cols}ch`;
    this.#fit.hidden = fitting >= SMALLEST_FONT;
  }

  #toggleFit() {
    this.#isFitted = !this.#isFitted;
    this.#fit.ariaPressed = String(this.#isFitted);
    this.#scale();
  }

  async #readEarlier() {
    const before = this.#scrollbackStart ?? this.#frame?.scrollback_end ?? 0;
    this.#scrollbackStart = before;
    this.#live.hidden = false;
    const fields = { session: this.#id, before };
    const page = await this.#model.link.call("read_scrollback", fields).catch(complain);
    if (!page || this.#scrollbackStart !== before) return;
    this.#scrollbackStart = before - page.lines.length;
    this.#earlier.hidden = page.lines.length === 0 || this.#scrollbackStart <= 0;
    this.#following.isOn = false;
    this.#scroller.scrollTop = 0;
    keepPlace(this.#scroller, () => {
      this.#scrollback.prepend(...page.lines.map((runs) => drawRow(runs, this.#colors)));
    });
    this.#scroller.scrollTop -= this.#scroller.clientHeight / 2;
  }

  #goLive() {
    this.#scrollbackStart = null;
    this.#scrollback.replaceChildren();
    this.#live.hidden = true;
    this.#following.isOn = true;
    this.#draw();
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }
}
