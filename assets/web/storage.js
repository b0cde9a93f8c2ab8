// What this browser keeps: its token, drafts and small choices. It is kept by origin, port
// included, so no other server on this host can read it, as it could a cookie.

/** Each grant has its own keys, so that they can all go when it does. */
export class Shelf {
  /** @param {string} owner `device`, or a link's id */
  constructor(owner) {
    this.prefix = `agents.${owner}.`;
  }

  /** @param {string} key */
  get(key) {
    return localStorage.getItem(this.prefix + key) ?? "";
  }

  /**
   * An empty value deletes.
   * @param {string} key
   * @param {string} value
   */
  set(key, value) {
    if (value) localStorage.setItem(this.prefix + key, value);
    else localStorage.removeItem(this.prefix + key);
  }

  clear() {
    for (const key of Object.keys(localStorage)) {
      if (key.startsWith(this.prefix)) localStorage.removeItem(key);
    }
  }
}
