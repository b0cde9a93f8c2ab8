// The page once it has a token: which view shows, and what it says while the link is down.

import { arrange, byId, make, setText } from "./dom.js";
import { Inbox } from "./inbox.js";
import { Launcher } from "./launcher.js";
import { Link } from "./link.js";
import { Model, span } from "./model.js";
import { toast } from "./notices.js";
import { followNews } from "./notify.js";
import { plainScreen } from "./pairing.js";
import { SessionView } from "./session.js";

/** A shorter gap, as for an upgrade of the server, is not worth a word afterwards. */
const NOTABLE_GAP = 3000;

export class App {
  #model;
  /** @type {Inbox | null} */
  #inbox = null;
  /** What shows beside the inbox, and the way to end its listeners. */
  #shown = { key: "nothing yet", ending: new AbortController() };
  /** @type {number | null} while the link is down, since when we know nothing */
  #staleSince = null;

  /**
   * @param {import("./storage.js").Shelf} shelf
   * @param {() => void} onRevoked
   */
  constructor(shelf, onRevoked) {
    const link = new Link(shelf.get("token"));
    this.#model = new Model(link, shelf);
    // The server has been upgraded. Drafts are on the shelf.
    link.on("welcome", ({ build }) => {
      if (build !== document.documentElement.dataset.build) reloadOnceFor(build);
    });
    link.on("status", () => (link.status === "revoked" ? onRevoked() : this.#showStatus()));
    followNews(this.#model);
    this.#model.watch(() => this.#route());
    addEventListener("hashchange", () => this.#route());
  }

  #showStatus() {
    const { link, hasList } = this.#model;
    document.body.classList.toggle("stale", !link.isLive);
    if (link.isLive) {
      const gap = Date.now() - (this.#staleSince ?? Date.now());
      const length = gap < 60000 ? `${Math.round(gap / 1000)}s` : span(gap);
      if (gap > NOTABLE_GAP) toast(`Up to date again, after ${length} without news.`);
      this.#staleSince = null;
      return setText(byId("outage"), "");
    }
    if (hasList) this.#staleSince ??= link.heard;
    const time = this.#staleSince && new Date(this.#staleSince).toLocaleTimeString();
    const words = time ? `Reconnecting. This is as of ${time}.` : "Cannot reach the server yet.";
    setText(byId("outage"), `${words} ${link.refusal}`.trim());
  }

  #route() {
    const model = this.#model;
    if (model.link.status === "revoked") return;
    const [, kind, id = "", tab] = location.hash.split("/");
    const sessionId = model.isDevice ? kind === "session" && id : model.grant?.session_id;
    const session = model.sessions.get(sessionId || "");
    const key = model.hasList ? [kind, id, tab, Boolean(session)].join() : "";
    if (key === this.#shown.key) return;
    this.#shown.ending.abort();
    this.#shown = { key, ending: new AbortController() };
    const { signal } = this.#shown.ending;
    const root = byId("app");
    if (!model.hasList) return arrange(root, [plainScreen("agents", make("p", {}, "Connecting…"))]);

    /** @type {(View & {refresh?: () => void}) | null} */
    let view = null;
    if (session) view = new SessionView(model, session, tab, signal);
    else if (kind === "new" && model.isDevice) view = new Launcher(model, signal);
    else if (sessionId) toast("That session is no longer listed.");
    if (model.isDevice) this.#inbox ??= new Inbox(model);
    const wasOnTabs = document.activeElement?.closest(".tabs");
    const beside = view?.element ?? make("p", { class: "blank" }, "Pick a session.");
    root.classList.toggle("has-view", view !== null);
    arrange(root, this.#inbox ? [this.#inbox.element, beside] : [beside]);
    this.#inbox?.refresh();
    view?.refresh?.();

    // The focus follows, so that a screen reader says where it is now.
    const place = view?.element ?? this.#inbox?.element;
    const tabLink = wasOnTabs && place?.querySelector(".tabs [aria-current]");
    /** @type {HTMLElement | undefined} */ (tabLink || place?.querySelector("h1"))?.focus();
  }
}

/**
 * A proxy that keeps serving the old files must not make this a loop.
 * @param {string} build
 */
function reloadOnceFor(build) {
  if (sessionStorage.getItem("reloaded") === build) return;
  sessionStorage.setItem("reloaded", build);
  location.reload();
}
