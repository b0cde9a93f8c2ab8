// A session's details, and what can be done to it as a whole: stop, restart and merge.

import { field, make } from "./dom.js";
import { hasCode } from "./link.js";
import { agentOf, hasEnded } from "./model.js";
import { ask, complain, toast } from "./notices.js";

/** @typedef {import("./link.js").Link} Link */

/** @param {Session} session */
function details(session) {
  const facts = {
    Agent: agentOf(session),
    Persona: session.persona,
    Ticket: session.ticket,
    Folder: session.dir,
    Branch: [session.branch, session.branch_state].filter(Boolean).join(", "),
    Sandbox: session.sandbox,
    Watching: session.watchers.join(", "),
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  const terms = known.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]);
  return make("dl", {}, ...terms);
}

/**
 * @param {import("./model.js").Model} model
 * @param {Session} session
 */
export async function offerActions(model, session) {
  /** @type {Record<string, (link: Link, session: Session) => Promise<void>>} */
  const actions = {};
  if (model.isDevice && session.worktree) actions["Merge…"] = merge;
  if (model.mayManage) actions.Restart = restart;
  if (model.mayManage && !hasEnded(session)) actions.Stop = stop;
  const picked = await ask(session.name, details(session), Object.keys(actions));
  await actions[picked ?? ""]?.(model.link, session).catch(complain);
}

/**
 * @param {Link} link
 * @param {Session} session
 */
async function stop(link, { id, name }) {
  const body = "Its program ends. A restart goes on with the same conversation.";
  if (!(await ask(`Stop ${name}?`, body, ["Stop"]))) return;
  await link.call("stop", { session: id });
  toast(`${name} has stopped`);
}

/**
 * @param {Link} link
 * @param {Session} session
 */
export async function restart(link, session) {
  const body = "Whatever it is doing now is cut off.";
  if (!hasEnded(session) && !(await ask(`Restart ${session.name}?`, body, ["Restart"]))) return;
  const { warnings } = await link.call("restart", { session: session.id });
  toast(`${session.name} has restarted`);
  for (const warning of warnings) toast(warning, true);
}

/**
 * @param {Link} link
 * @param {Session} session
 */
async function merge(link, { id, name, branch, task }) {
  const body = `The work on ${branch} goes into the branch that it was made from.`;
  const picked = await ask(`Merge ${name}?`, body, ["Merge", "Squash into one commit"]);
  if (!picked) return;
  const attempt = () => link.call("merge", { session: id, squash: picked !== "Merge" });
  try {
    toast((await attempt()).message);
  } catch (error) {
    if (!hasCode(error, "uncommitted")) throw error;
    const message = make("input", { value: task ?? `Work of ${name}` });
    const why = make("p", {}, "Some of its changes are not committed yet.");
    const form = make("div", {}, why, field("Commit message", message));
    if (!(await ask("Commit first?", form, ["Commit and merge"]))) return;
    await link.call("commit", { session: id, message: message.value });
    toast((await attempt()).message);
  }
}
