// One session: its title, one of its three views, its question and its prompt box.

import { offerActions, restart } from "./actions.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { Diff } from "./diff.js";
import { arrange, button, isAtEnd, make, setText } from "./dom.js";
import { Failure, hasCode } from "./link.js";
import { agentOf, folderName, hasEnded, runsAgent, span } from "./model.js";
import { complain, messageOf } from "./notices.js";
import { currentQuestion } from "./question.js";
import { Terminal } from "./terminal.js";

const VIEWS = { conversation: Conversation, terminal: Terminal, diff: Diff };
const LABELS = { conversation: "Conversation", terminal: "Terminal", diff: "Diff" };

export class SessionView {
  #model;
  #id;
  #view;
  #title = make("h1", { tabindex: -1 });
  #state = make("p");
  #others = make("span", { class: "count" });
  #asking = make("div", { class: "asking" });
  /** @type {import("./question.js").Question | null} */
  #question = null;
  /** The answers come after the whole question, so a long one must say that it goes on. */
  #more = button("More ↓", () => this.#showMore(), { class: "more" });
  #ended = make("p", { class: "ended-notice" }, "Its program has ended.");
  #showsQuestion;

  /**
   * @param {import("./model.js").Model} model
   * @param {Session} session
   * @param {string | undefined} wantedTab
   * @param {AbortSignal} signal
   */
  constructor(model, session, wantedTab, signal) {
    this.#model = model;
    this.#id = session.id;
    /** @type {Tab[]} */
    const tabs = model.isDevice
      ? ["conversation", "terminal", "diff"]
      : ["conversation", "terminal"];
    const usual = runsAgent(session) ? "conversation" : "terminal";
    const tab = tabs.find((each) => each === wantedTab) ?? usual;
    this.#view = new VIEWS[tab](model, session.id, signal);

    const hasKeys = tab === "terminal" && model.isDevice && !session.headless;
    this.#showsQuestion = !hasKeys;
    const composer = model.mayPrompt && !hasKeys && new Composer(model, session.id, signal).element;
    this.element = make("section", { class: "session", "aria-label": "Session" });
    this.element.append(this.#header(), this.#tabs(tabs, tab), this.#view.element, this.#asking);
    this.element.append(this.#ended);
    if (composer) this.element.append(composer);
    const again = () =>
      restart(model.link, model.sessions.get(this.#id) ?? session).catch(complain);
    if (model.mayManage) this.#ended.append(button("Restart", again));

    this.#asking.addEventListener("scroll", () => {
      this.#more.hidden = isAtEnd(this.#asking);
    });
    this.#subscribe(composer && model.isDevice ? ["queue"] : [], signal);
    model.watch(() => this.refresh(), signal);
    if (session.asleep && model.mayPrompt && model.link.isLive) {
      model.link.call("wake", { session: session.id }).catch(complain);
    }
  }

  #showMore() {
    this.#asking.scrollBy(0, this.#asking.clientHeight * 0.7);
    this.#question?.pause();
  }

  #header() {
    const model = this.#model;
    const back = make("a", { class: "back", href: "#/", "aria-label": "Inbox" }, "‹", this.#others);
    const openMenu = () => {
      const session = model.sessions.get(this.#id);
      if (session) offerActions(model, session);
    };
    const menu = button("⋯", openMenu, {
      class: "quiet icon",
      "aria-label": "Details and actions",
    });
    const heading = make("div", { class: "heading" }, this.#title, this.#state);
    return make("header", {}, model.isDevice && back, heading, model.mayManage && menu);
  }

  /**
   * @param {Tab[]} tabs
   * @param {Tab} current
   */
  #tabs(tabs, current) {
    const links = tabs.map((tab) => {
      const href = this.#model.addressOf(this.#id, tab);
      const link = make("a", { href, "aria-current": tab === current && "page" }, LABELS[tab]);
      // Back leads to the inbox, and not through every view.
      link.addEventListener("click", (event) => {
        event.preventDefault();
        location.replace(href);
      });
      return link;
    });
    return make("nav", { class: "tabs", "aria-label": "Views" }, ...links);
  }

  /**
   * A page that nobody can see follows nothing, and so counts as no watcher.
   * @param {Topic[]} more
   * @param {AbortSignal} signal
   */
  #subscribe(more, signal) {
    const { link } = this.#model;
    const session = this.#id;
    const topics = [this.#view.topic, ...more];
    /** @param {unknown} error */
    const fail = (error) => {
      if (hasCode(error, "offline", "lost", "not_found")) return;
      if (this.#view instanceof Diff) this.#view.fail(messageOf(error));
      else complain(error);
    };
    const leave = () => link.call("unsubscribe", { session }).catch(fail);
    const follow = () => {
      if (document.hidden) leave();
      else link.call("subscribe", { session, topics }).catch(fail);
    };
    link.on("status", follow, signal);
    /** @param {Messages["error"]} error */
    const hear = (error) =>
      error.session === session && fail(new Failure(error.code, error.message));
    link.on("error", hear, signal);
    document.addEventListener("visibilitychange", follow, { signal });
    signal.addEventListener("abort", leave);
    follow();
  }

  refresh() {
    const model = this.#model;
    const session = model.sessions.get(this.#id);
    if (!session) return;
    if (!document.hidden) model.markRead(session);
    const { word, tone } = model.standing(session);
    const { expires, access } = model.grant ?? {};
    const facts = model.isDevice
      ? [folderName(session.project)]
      : [
          access === "observe" && "view only",
          expires && `link ends in ${span(expires - model.now)}`,
        ];
    setText(this.#title, session.name);
    setText(this.#state, [word, agentOf(session), ...facts].filter(Boolean).join(" · "));
    this.#state.className = `state ${tone}`;
    const waiting = [...model.sessions.values()].filter(
      (it) => it !== session && model.needsYou(it),
    );
    setText(this.#others, waiting.length ? String(waiting.length) : "");

    this.#ended.hidden = !hasEnded(session);

    this.#question = this.#showsQuestion ? currentQuestion(model, session, this.#question) : null;
    this.#asking.className = `asking ${tone}`;
    arrange(this.#asking, this.#question ? [this.#question.element, this.#more] : []);
    this.#more.hidden = isAtEnd(this.#asking);
    this.#question?.refresh();
  }
}
