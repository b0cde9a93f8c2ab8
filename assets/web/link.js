// The WebSocket. It connects again by itself, and never sends a request twice.

const VERSION = 1;
const FIRST_PAUSE = 200;
const LONGEST_PAUSE = 10000;
const PING_INTERVAL = 10000;
/** A link that has said nothing for this long after a ping counts as lost. */
const PATIENCE = 8000;
const NO_ACCESS = 4401;

export class Failure extends Error {
  /**
   * @param {string} code the gateway's, or `offline` if nothing was sent, or `lost` if nobody knows
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string[]} codes
 */
export function hasCode(error, ...codes) {
  return error instanceof Failure && codes.includes(error.code);
}

export class Link {
  /** @type {"connecting" | "live" | "stale" | "revoked"} */
  status = "connecting";
  /** When the gateway last said anything. */
  heard = Date.now();
  /** Its reason for turning us away, if it gave one. */
  refusal = "";
  #token;
  #events = new EventTarget();
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Map<number, {resolve: (result: never) => void, reject: (error: Failure) => void}>} */
  #waiting = new Map();
  #lastId = 0;
  #pause = FIRST_PAUSE;
  #retry = 0;
  #deadline = 0;

  /** @param {string} token */
  constructor(token) {
    this.#token = token;
    this.#connect();
    setInterval(() => this.#ping(), PING_INTERVAL);
    document.addEventListener("visibilitychange", () => this.#wake());
    addEventListener("online", () => this.#wake());
    addEventListener("offline", () => this.#ping());
  }

  get isLive() {
    return this.status === "live";
  }

  /**
   * @template {keyof Messages} Type
   * @param {Type} type
   * @param {(message: Messages[Type]) => void} listener
   * @param {AbortSignal} [signal]
   */
  on(type, listener, signal) {
    /** @param {Event} event */
    const hear = (event) => listener(/** @type {CustomEvent} */ (event).detail);
    this.#events.addEventListener(type, hear, { signal });
  }

  /**
   * @template {keyof Results} Type
   * @param {Type} type
   * @param {object} fields
   * @returns {Promise<Results[Type]>}
   */
  call(type, fields = {}) {
    return new Promise((resolve, reject) => {
      if (!this.isLive) throw new Failure("offline", "Nothing was sent: there is no connection.");
      this.#lastId += 1;
      this.#waiting.set(this.#lastId, { resolve, reject });
      this.#send({ type, id: this.#lastId, ...fields });
    });
  }

  /** @param {object} message */
  #send(message) {
    this.#socket?.send(JSON.stringify(message));
  }

  #connect() {
    const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws`);
    this.#socket = socket;
    this.#expectWord();
    socket.onopen = () => {
      this.#send({ type: "hello", version: VERSION, token: this.#token, markup: true });
    };
    socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    socket.onclose = (event) => this.#drop(event.code === NO_ACCESS);
  }

  /** @param {{type: string, id?: number, code: string, message: string, ack?: boolean}} message */
  #receive(message) {
    this.heard = Date.now();
    clearTimeout(this.#deadline);
    this.#deadline = 0;
    const waiter = this.#waiting.get(message.id ?? 0);
    this.#waiting.delete(message.id ?? 0);
    if (!waiter) this.#tell(message.type, message);
    else if (message.type === "error") waiter.reject(new Failure(message.code, message.message));
    else waiter.resolve(/** @type {never} */ (message));

    if (message.ack) this.#send({ type: "ack" });
    if (message.type === "error" && !this.isLive) {
      this.refusal = message.code === "unavailable" ? "" : message.message;
    }
    // With the list, all that is on show is current again.
    if (message.type === "sessions" && !this.isLive) {
      this.#pause = FIRST_PAUSE;
      this.refusal = "";
      this.#setStatus("live");
    }
    if (!this.isLive) this.#expectWord();
  }

  /** @param {boolean} isRevoked */
  #drop(isRevoked) {
    const socket = this.#socket;
    if (!socket) return;
    socket.onopen = null;
    socket.onmessage = null;
    socket.onclose = null;
    socket.close();
    this.#socket = null;
    clearTimeout(this.#deadline);
    this.#deadline = 0;
    const lost = "The connection was lost, so this may or may not have arrived. Look first.";
    for (const waiter of this.#waiting.values()) waiter.reject(new Failure("lost", lost));
    this.#waiting.clear();
    this.#setStatus(isRevoked ? "revoked" : "stale");
    if (isRevoked) return;
    this.#retry = setTimeout(() => this.#connect(), this.#pause);
    this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE);
  }

  #expectWord() {
    this.#deadline ||= setTimeout(() => this.#drop(false), PATIENCE);
  }

  #ping() {
    if (!this.isLive) return;
    this.#expectWord();
    // The deadline tells of a failure.
    this.call("ping").catch(() => {});
  }

  /** A socket dies with the screen, and nothing says so. */
  #wake() {
    if (document.hidden || this.status === "revoked") return;
    if (Date.now() - this.heard > PING_INTERVAL + PATIENCE) this.#drop(false);
    if (this.#socket) return this.#ping();
    clearTimeout(this.#retry);
    this.#pause = FIRST_PAUSE;
    this.#connect();
  }

  /** @param {Link["status"]} status */
  #setStatus(status) {
    this.status = status;
    this.#tell("status", {});
  }

  /**
   * @param {string} type
   * @param {object} detail
   */
  #tell(type, detail) {
    this.#events.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
