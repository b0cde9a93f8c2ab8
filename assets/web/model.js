// What the page knows: its own grant and the sessions, with the words for how they stand.

const CLOCK_MILLIS = 15000;

export class Model {
  /** @type {Map<string, Session>} */
  sessions = new Map();
  /** @type {OtherHost[]} */
  hosts = [];
  /** @type {Grant | null} */
  grant = null;
  /** @type {Colors} those of the terminal at the desk */
  colors = {};
  hasList = false;
  /** How far the server's clock is ahead of ours. */
  #skew = 0;
  #events = new EventTarget();

  /**
   * @param {import("./link.js").Link} link
   * @param {import("./storage.js").Shelf} shelf
   */
  constructor(link, shelf) {
    this.link = link;
    this.shelf = shelf;
    link.on("welcome", ({ grant, colors, time }) => {
      this.grant = grant;
      this.colors = colors;
      this.hosts = [];
      this.#skew = time - Date.now();
    });
    link.on("sessions", ({ reset, sessions, removed }) => {
      const before = new Map(this.sessions);
      if (reset) this.sessions.clear();
      for (const session of sessions) this.sessions.set(session.id, session);
      for (const id of removed) this.sessions.delete(id);
      for (const id of before.keys()) {
        if (!this.sessions.has(id)) this.#forget(id);
      }
      this.hasList = true;
      this.changed();
    });
    link.on("hosts", ({ hosts }) => {
      this.hosts = hosts;
      this.changed();
    });
    link.on("status", () => this.changed());
    // Another tab has changed a draft or a mark.
    addEventListener("storage", () => this.changed());
    setInterval(() => this.changed(), CLOCK_MILLIS);
  }

  /**
   * Calls it now, and after every change.
   * @param {() => void} listener
   * @param {AbortSignal} [signal]
   */
  watch(listener, signal) {
    this.#events.addEventListener("change", listener, { signal });
    listener();
  }

  changed() {
    this.#events.dispatchEvent(new Event("change"));
  }

  /** @param {string} id */
  #forget(id) {
    for (const kind of ["draft", "doubt", "read"]) this.shelf.set(`${kind}.${id}`, "");
  }

  // These only decide what is offered. The server decides what is allowed.

  get isDevice() {
    return this.grant?.access === "device";
  }

  get mayManage() {
    return this.isDevice || this.grant?.access === "manage";
  }

  get mayPrompt() {
    return this.mayManage || this.grant?.access === "interact";
  }

  get now() {
    return Date.now() + this.#skew;
  }

  /**
   * Reading here must not silence the desk, so the page keeps its own marks.
   * @param {Session} session
   */
  isUnread(session) {
    return session.unseen && this.shelf.get(`read.${session.id}`) !== String(session.state_since);
  }

  /** @param {Session} session */
  markRead(session) {
    if (!this.isUnread(session)) return;
    this.shelf.set(`read.${session.id}`, String(session.state_since));
    queueMicrotask(() => this.changed());
  }

  /** @param {Session} session */
  needsYou(session) {
    return session.state === "blocked" || (session.failed && this.isUnread(session));
  }

  /**
   * @param {Session} session
   * @returns {{word: string, tone: string}}
   */
  standing(session) {
    const { state, exit_code } = session;
    if (state === "blocked") {
      return { word: this.mayPrompt ? "needs you" : "waiting", tone: "blocked" };
    }
    if (session.failed) return { word: "failed", tone: "failed" };
    if (state === "idle" && this.isUnread(session)) return { word: "done", tone: "done" };
    if (session.asleep) return { word: "asleep", tone: "idle" };
    if (state === "exited" && exit_code) return { word: `exited ${exit_code}`, tone: "failed" };
    if (state === "unknown") return { word: "running", tone: "idle" };
    const isBusy = ["working", "starting", "background"].includes(state);
    return { word: state, tone: isBusy ? "working" : hasEnded(session) ? "ended" : "idle" };
  }

  /**
   * @param {string} id
   * @param {Tab} [tab]
   */
  addressOf(id, tab) {
    const base = this.isDevice ? `#/session/${id}` : `#/link/${this.grant?.id}`;
    return tab ? `${base}/${tab}` : base;
  }
}

/** @param {Session} session */
export function hasEnded(session) {
  return session.state === "exited" || session.state === "stopped";
}

/** @param {Session} session */
export function agentOf(session) {
  return session.detected_agent ?? session.agent;
}

/** @param {Session} session */
export function runsAgent(session) {
  return !session.shell && agentOf(session) !== "command";
}

/** @param {string} path */
export function folderName(path) {
  return path.split("/").pop() || path;
}

/**
 * In the largest unit that fits.
 * @param {number} millis
 */
export function span(millis) {
  const minutes = Math.floor(millis / 60000);
  if (minutes >= 24 * 60) return `${Math.floor(minutes / (24 * 60))}d`;
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h`;
  return minutes >= 1 ? `${minutes}m` : "<1m";
}
