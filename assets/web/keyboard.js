// Typing into a terminal: a row of the keys that a phone lacks, and a field for all the others.
//
// A phone's keyboard composes and rewrites whole words, and names no keys. So the field is compared
// with what was sent of it, and the difference goes out as backspaces and text.

import { button, isComposing, make } from "./dom.js";

/** It gives Backspace something to delete when nothing has been typed. */
const PADDING = " ".repeat(32);
/** Each is a label, the key, and for a symbol its name for a screen reader. */
const ROW = [
  ["Esc", "esc"],
  ["Tab", "tab"],
  ["⇧Tab", "shift-tab", "Shift Tab"],
  ["^C", "ctrl-c", "Control C"],
  ["PgUp", "pageup"],
  ["PgDn", "pagedown"],
  ["Space", "space"],
  ["←", "left", "Left"],
  ["↓", "down", "Down"],
  ["↑", "up", "Up"],
  ["→", "right", "Right"],
  ["Enter", "enter"],
];
const NAMED_KEY = /^(Arrow\w+|Page\w+|F\d+|Enter|Tab|Escape|Backspace|Delete|Insert|Home|End)$/;

/**
 * The key's name in a keymap. Null for one that types text, or that is the browser's.
 * @param {KeyboardEvent} event
 */
function nameOf(event) {
  const { key, ctrlKey, altKey, shiftKey } = event;
  if (isComposing(event) || event.metaKey || event.getModifierState("AltGraph")) return null;
  const held = `${ctrlKey ? "ctrl-" : ""}${altKey ? "alt-" : ""}`;
  if (NAMED_KEY.test(key)) {
    return `${held}${shiftKey ? "shift-" : ""}${key.replace("Arrow", "").toLowerCase()}`;
  }
  const isPaste = ctrlKey && key.toLowerCase() === "v";
  // On a Mac, Option types characters such as @ and é.
  const isChord = ctrlKey ? /^[ -~]$/.test(key) : altKey && /^[a-z]$/.test(key);
  return isChord && !isPaste ? held + spelled(key) : null;
}

/** @param {string} character */
function spelled(character) {
  return { " ": "space", "-": "minus" }[character] ?? character.toLowerCase();
}

export class Keyboard {
  #send;
  #sent = PADDING;
  #field = make("input", {
    autocomplete: "off",
    autocapitalize: "none",
    autocorrect: "off",
    spellcheck: "false",
    enterkeyhint: "enter",
    "aria-label": "Type in the terminal. Control and backslash leaves it.",
  });
  #control = button("Ctrl", () => this.#holdControl(!this.#holdsControl), {
    "aria-pressed": "false",
  });

  /** @param {(keys: Keystroke[]) => void} send */
  constructor(send) {
    this.#send = send;
    const keys = ROW.map(([label = "", key = "", name]) => {
      return button(label, () => this.#press(key), { "aria-label": name });
    });
    const row = [this.#control, ...keys];
    // A tap on the row must not close the phone's keyboard.
    for (const each of row) each.addEventListener("mousedown", (event) => event.preventDefault());
    const typing = make("label", { class: "typing" }, this.#field, make("span", {}, "Type"));
    this.element = make(
      "div",
      { class: "keys", role: "group", "aria-label": "Keys" },
      ...row,
      typing,
    );

    const field = this.#field;
    field.addEventListener("focus", () => this.#reset());
    field.addEventListener("click", () => this.#reset());
    field.addEventListener("keydown", (event) => this.#onKey(event));
    field.addEventListener("input", (event) => this.#onInput(/** @type {InputEvent} */ (event)));
    field.addEventListener("compositionend", () => this.#sendDifference());
    field.addEventListener("paste", (event) => {
      event.preventDefault();
      send([{ paste: event.clipboardData?.getData("text") ?? "" }]);
    });
  }

  focus() {
    this.#field.focus({ preventScroll: true });
  }

  get #holdsControl() {
    return this.#control.ariaPressed === "true";
  }

  /** @param {boolean} isHeld */
  #holdControl(isHeld) {
    this.#control.ariaPressed = String(isHeld);
    if (isHeld) this.focus();
  }

  #reset() {
    this.#sent = PADDING;
    this.#field.value = PADDING;
    this.#field.setSelectionRange(PADDING.length, PADDING.length);
  }

  /** @param {string} name */
  #press(name) {
    const key = this.#holdsControl && !name.startsWith("ctrl-") ? `ctrl-${name}` : name;
    this.#holdControl(false);
    this.#reset();
    this.#send([{ key }]);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const name = nameOf(event);
    if (!name) return;
    event.preventDefault();
    // Tab is the program's, so the keyboard needs another way out.
    if (name === "ctrl-\\") this.#control.focus();
    else this.#press(name);
  }

  /** @param {InputEvent} event */
  #onInput(event) {
    // An input method that builds other scripts shows drafts, of which only the last counts.
    if (event.isComposing && /[^ -~]/.test(event.data ?? "")) return;
    this.#sendDifference();
    if (!event.isComposing && !this.#sent.startsWith(PADDING)) this.#reset();
  }

  #sendDifference() {
    const before = [...this.#sent];
    const now = [...this.#field.value];
    this.#sent = this.#field.value;
    const differs = before.findIndex((character, index) => character !== now[index]);
    const same = differs < 0 ? before.length : differs;
    const text = now.slice(same).join("");
    if (this.#holdsControl && /^[ -~]$/.test(text)) return this.#press(spelled(text));
    /** @type {Keystroke[]} */
    const keys = before.slice(same).map(() => ({ key: "backspace" }));
    if (text) keys.push({ text });
    if (keys.length > 0) this.#send(keys);
  }
}
