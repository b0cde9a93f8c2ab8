// The start: takes any secret out of the address, and finds this browser's token.

import { App } from "./app.js";
import { byId, fill, make } from "./dom.js";
import { messageOf } from "./notices.js";
import { startWorker } from "./notify.js";
import { pairingScreen, plainScreen, redeem } from "./pairing.js";
import { Shelf } from "./storage.js";

const SECRET = /^#(pair|link)=/;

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
 */
async function startGuest(id, code) {
  const shelf = new Shelf(`link.${id}`);
  try {
    if (!shelf.get("token") && !code) throw new Error("It was revoked, or has expired.");
    if (!shelf.get("token")) shelf.set("token", (await redeem(code, "")).token);
    run(shelf);
  } catch (error) {
    sessionStorage.removeItem("revoked");
    const advice = make("p", {}, "Whoever sent it can make a new one.");
    show(plainScreen("This link does not work", make("p", {}, messageOf(error)), advice));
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
const link = /^#link=(\w+)\.([\w-]*)/.exec(fragment) ?? /^#\/link\/(\w+)/.exec(fragment);
if (SECRET.test(fragment)) history.replaceState(null, "", link ? `#/link/${link[1]}` : "#/");
addEventListener("hashchange", () => {
  // Another grant needs another connection.
  const linkId = /^#\/link\/(\w+)/.exec(location.hash)?.[1];
  if (SECRET.test(location.hash) || linkId !== link?.[1]) location.reload();
});
followKeyboard();
if (link) {
  startGuest(link[1] ?? "", link[2] ?? "");
} else {
  startWorker();
  startDevice(pairing?.[1] ?? "");
}
