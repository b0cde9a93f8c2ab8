// The start: takes any secret out of the address, and finds this browser's token.

import { App } from "./app.js";
import { button, byId, fill, make } from "./dom.js";
import { Failure, hasCode } from "./link.js";
import { messageOf } from "./notices.js";
import { startWorker } from "./notify.js";
import { pairingScreen, plainScreen, redeem } from "./pairing.js";
import { Shelf } from "./storage.js";

const SECRET = /^#(pair|link|once)=/;

/** @param {HTMLElement} screen */
function show(screen) {
  fill(byId("app"), screen);
}

/**
 * Nothing of the sessions stays, on the screen or in the browser.
 * @param {Shelf} shelf
 */
function run(shelf) {
  new App(shelf, () => {
    shelf.clear();
    sessionStorage.setItem("revoked", "yes");
    location.reload();
  });
}

/** @param {string} code */
function startDevice(code) {
  const shelf = new Shelf("device");
  if (shelf.get("token") && !code) return run(shelf);
  const notice = sessionStorage.getItem("revoked") ? "This device's access was revoked." : "";
  sessionStorage.removeItem("revoked");
  /** @param {string} token */
  const onPaired = (token) => {
    shelf.set("token", token);
    // Now the worker runs, and keeps the files as they load.
    location.reload();
  };
  show(pairingScreen({ code, notice, onPaired }));
}

/**
 * @param {string} id
 * @param {string} code empty once it is out of the address
 * @param {boolean} waitsForTap so that a preview or a mail scanner cannot use the link up
 * @returns {Promise<void>}
 */
async function startGuest(id, code, waitsForTap) {
  const shelf = new Shelf(`link.${id}`);
  if (shelf.get("token")) return run(shelf);
  // Until it is traded, a reload must not lose it.
  const kept = code || sessionStorage.getItem(`code.${id}`) || "";
  sessionStorage.setItem(`code.${id}`, kept);
  sessionStorage.removeItem("revoked");
  const open = (/** @type {string} */ label) => {
    return button(label, () => startGuest(id, kept, false), { class: "primary" });
  };
  if (kept && waitsForTap) {
    const caution = make("p", {}, "It opens only once, and then works in this browser alone.");
    return show(plainScreen("A session is shared with you", caution, open("Open it here")));
  }
  show(plainScreen("agents", make("p", {}, "Connecting…")));
  try {
    if (!kept) throw new Failure("no_access", "It was revoked, or has expired.");
    shelf.set("token", (await redeem(kept, "")).token);
    sessionStorage.removeItem(`code.${id}`);
    run(shelf);
  } catch (error) {
    const cause = make("p", {}, messageOf(error));
    const advice = make("p", {}, "Whoever sent it can make a new one.");
    if (hasCode(error, "no_access")) show(plainScreen("This link does not work", cause, advice));
    else show(plainScreen("This link did not open", cause, open("Try again")));
  }
}

/** iOS puts its keyboard over the page, and leaves the page's height as it was. */
function followKeyboard() {
  const viewport = window.visualViewport;
  viewport?.addEventListener("resize", () => {
    if (viewport.scale > 1) return;
    document.documentElement.style.setProperty("--height", `${viewport.height}px`);
    scrollTo(0, 0);
  });
}

const fragment = location.hash;
const pairing = /^#pair=(.*)/.exec(fragment);
const link = /^#(?:link|once)=(\w+)\.([\w-]*)/.exec(fragment) ?? /^#\/link\/(\w+)/.exec(fragment);
if (SECRET.test(fragment)) history.replaceState(null, "", link ? `#/link/${link[1]}` : "#/");
addEventListener("hashchange", () => {
  // Another grant needs another connection.
  const linkId = /^#\/link\/(\w+)/.exec(location.hash)?.[1];
  if (SECRET.test(location.hash) || linkId !== link?.[1]) location.reload();
});
followKeyboard();
if (link) {
  startGuest(link[1] ?? "", link[2] ?? "", !fragment.startsWith("#link="));
} else {
  startWorker();
  startDevice(pairing?.[1] ?? "");
}
