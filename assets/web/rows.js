// Draws a terminal's rows as text, in the colours of the terminal at the desk.

import { make, outsideLink } from "./dom.js";

export const FOREGROUND = 256;
export const BACKGROUND = 257;

const NAMED = `#282c34 #f0717a #8fc878 #e5c07b #61afef #c678dd #56b6c2 #d4d7dd
  #7f8794 #ff8f97 #a9e092 #f5d590 #85c4f7 #dc9af0 #7ad3de #ffffff`.split(/\s+/);
const DEFAULTS = { [FOREGROUND]: "#d4d7dd", [BACKGROUND]: "#0e1013" };
const CUBE_LEVELS = [0, 95, 135, 175, 215, 255];
const FIRST_GREY = 232;

const BOLD = 1;
const DIM = 1 << 1;
const ITALIC = 1 << 2;
const INVERSE = 1 << 3;
const HIDDEN = 1 << 4;
const STRUCK = 1 << 5;
const UNDERLINED = 0b11111 << 6;

/**
 * @param {number | string} paint a slot, or a colour
 * @param {Colors} colors
 * @returns {string}
 */
export function colorOf(paint, colors) {
  if (typeof paint === "string") return paint;
  const known = colors[paint] ?? NAMED[paint] ?? /** @type {Colors} */ (DEFAULTS)[paint];
  if (known) return known;
  if (paint >= FIRST_GREY) return `rgb(${`${8 + 10 * (paint - FIRST_GREY)} `.repeat(3)})`;
  const index = paint - NAMED.length;
  const levels = [36, 6, 1].map((step) => CUBE_LEVELS[Math.floor(index / step) % 6]);
  return `rgb(${levels.join(" ")})`;
}

/**
 * @param {Run} run
 * @param {Colors} colors
 */
function drawRun({ text, columns, fg, bg, attrs = 0, link }, colors) {
  if (!columns && fg === undefined && bg === undefined && !attrs && !link) return text;
  const element = outsideLink(link, text);
  const { style } = element;
  const paints = [fg ?? FOREGROUND, bg ?? BACKGROUND].map((paint) => colorOf(paint, colors));
  const [ink = "", paper = ""] = attrs & INVERSE ? paints.reverse() : paints;
  style.color = attrs & DIM ? `color-mix(in srgb, ${ink} 65%, ${paper})` : ink;
  if (attrs & HIDDEN) style.color = "transparent";
  if (bg !== undefined || attrs & INVERSE) style.backgroundColor = paper;
  if (attrs & BOLD) style.fontWeight = "bold";
  if (attrs & ITALIC) style.fontStyle = "italic";
  const lines = [attrs & UNDERLINED ? "underline" : "", attrs & STRUCK ? "line-through" : ""];
  style.textDecorationLine = lines.join(" ").trim();
  // A fallback font would otherwise shift the rest of the row.
  style.width = `${columns ?? text.length}ch`;
  return element;
}

/**
 * @param {Run[]} runs
 * @param {Colors} colors
 */
export function drawRow(runs, colors) {
  return make("div", { class: "row" }, ...runs.map((run) => drawRun(run, colors)));
}
