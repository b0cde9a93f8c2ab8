// Tells of sessions that need the reader: in the title, to a screen reader and by a notification.
//
// It goes by what it sees change. The desk's own alerts stay quiet while a pane there has the
// focus, which says nothing of whether somebody sits in front of it.

import { button } from "./dom.js";
import { hasEnded } from "./model.js";
import { announce, toast } from "./notices.js";

/** Android shows notifications only through it, and it lets the page open with no network. */
export function startWorker() {
  const rules = { createScriptURL: () => "/worker.js" };
  const url = (window.trustedTypes?.createPolicy("worker", rules) ?? rules).createScriptURL("");
  // A browser may refuse it, as for a certificate that it does not trust. The page works without.
  navigator.serviceWorker?.register(url).catch(() => {});
}

function canNotify() {
  return "Notification" in window && "serviceWorker" in navigator;
}

export function notifyButton() {
  if (!canNotify() || Notification.permission !== "default") return null;
  const element = button("Turn on notifications", async () => {
    const answer = await Notification.requestPermission();
    if (answer === "granted") toast("Notifications come while this page is open.");
    if (answer !== "default") element.remove();
  });
  element.className = "quiet";
  return element;
}

/**
 * @param {Session} before
 * @param {Session} now
 */
function newsOf(before, now) {
  if (now.state === "blocked") {
    const isSame = before.state === "blocked" && before.dialog?.question === now.dialog?.question;
    return isSame ? null : { words: "needs you", body: now.reason };
  }
  if (now.state === "exited" && !hasEnded(before)) return { words: "has exited", body: null };
  if (now.turns <= before.turns || (now.queued > 0 && !now.queue_pause_reason)) return null;
  return now.failed
    ? { words: "has failed", body: now.reason }
    : { words: "is done", body: now.task };
}

/** @param {import("./model.js").Model} model */
export function followNews(model) {
  let known = new Map(model.sessions);
  /** @type {Map<string, boolean>} whether each session of the other hosts needs the reader */
  let elsewhere = new Map();
  model.watch(() => {
    const needed = elsewhere;
    elsewhere = new Map();
    for (const host of model.hosts) {
      for (const { id, name, needs_you, reason } of host.sessions) {
        const key = `${host.name}/${id}`;
        elsewhere.set(key, needs_you);
        const isNews = needs_you && needed.get(key) === false;
        if (isNews) tell(`${host.name}:${name} needs you`, reason, `#/host/${key}`);
      }
    }
    for (const session of model.sessions.values()) {
      const before = known.get(session.id);
      const news = before && newsOf(before, session);
      if (news) tell(`${session.name} ${news.words}`, news.body, model.addressOf(session.id));
    }
    known = new Map(model.sessions);
    const waits = [...known.values()].filter((it) => model.needsYou(it) || model.isUnread(it));
    const name = model.isDevice ? "agents" : ([...known.values()][0]?.name ?? "agents");
    const count = waits.length + [...elsewhere.values()].filter(Boolean).length;
    document.title = count ? `(${count}) ${name}` : name;
    // Only an installed page has a badge.
    navigator.setAppBadge?.(count).catch(() => {});
  });
}

/**
 * @param {string} title
 * @param {string | null} body
 * @param {string} address
 */
async function tell(title, body, address) {
  announce(title);
  const isInSight = document.hasFocus() && location.hash.startsWith(address);
  if (isInSight || !canNotify() || Notification.permission !== "granted") return;
  const worker = await navigator.serviceWorker.ready;
  const options = { body: body ?? "", tag: address, renotify: true, icon: "/icon.png" };
  await worker.showNotification(title, options);
}
