// A day away from the desk, with the real Claude Code: from pairing to being revoked.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { agents, eventually, json, run, session } from "./harness.mjs";

const EDIT = "sed -i s/old_sum/checked_sum/ app.txt";

await run(async (open) => {
  const visitor = await open(process.argv[2]);
  const { page } = visitor;
  const prompt = page.getByRole("textbox", { name: "Prompt" });
  const sheet = page.getByRole("dialog");
  const toInbox = () => visitor.device === "phone" && visitor.press("Inbox", "link");

  const { link, id } = json("web", "pair");
  await page.goto(link);
  await visitor.review("pair");
  assert(!page.url().includes("pair="), "the code stays in the address");
  await visitor.press("Pair");

  await visitor.press("New session", "link");
  await page.getByLabel("Agent").selectOption("claude");
  await page.getByLabel("Project").selectOption(process.cwd());
  await page.getByLabel("Name").fill("totals");
  await page.getByLabel("worktree").check();
  await prompt.fill("say I will look at **the totals** in `app.txt`.");
  await visitor.review("new");
  await visitor.press("Start");
  await visitor.see("the totals", ".reply strong");

  await prompt.fill(`run ${EDIT}`);
  await visitor.press("Send");
  await toInbox();
  await visitor.see(EDIT, "#inbox .question");
  await eventually(async () => assert.match(await page.title(), /^\(\d\) agents$/));
  await page.locator("#inbox [aria-disabled=false]").first().waitFor();
  await visitor.review("inbox");
  await visitor.press("Allow once", "button", page.locator("#inbox"));
  await visitor.see("Nobody needs you");
  await visitor.press(/^totals/, "link");
  await visitor.see("result:", ".reply");
  await visitor.review("conversation");

  await prompt.fill(`run touch unwanted ${"and-more ".repeat(60)}`);
  await visitor.press("Send");
  await visitor.see("touch unwanted", ".asking");
  await prompt.fill("say The queue works.");
  await visitor.press("Queue");
  await visitor.see("The queue works.", ".queue");
  await visitor.review("question");
  await visitor.press("Cancel");
  await visitor.press("Deny");
  await eventually(() => assert.equal(session("totals").state, "idle"));

  await visitor.press("Terminal", "link");
  await visitor.see("checked_sum", ".screen");
  await visitor.press(/Type in the terminal/, "textbox");
  await page.keyboard.type("say typedX");
  await page.keyboard.press("Backspace");
  await page.keyboard.type(" here");
  await visitor.see("say typed here", ".screen");
  await visitor.review("terminal");
  await visitor.press("Enter");
  await eventually(() => assert.equal(session("totals").last_answer, "typed here"));
  assert.equal(session("totals").cols, 120);

  await visitor.press("Diff", "link");
  await visitor.see("checked_sum(items)", ".line.added");
  await visitor.review("diff");

  await visitor.press("Conversation", "link");
  await prompt.fill("recall totals");
  const server = json("server", "status");
  process.kill(server.keeper_pid, "SIGSTOP");
  process.kill(server.pid, "SIGKILL");
  await visitor.see("Reconnecting. This is as of");
  await visitor.review("stale");
  process.kill(server.keeper_pid, "SIGCONT");
  await visitor.press("Send");
  await visitor.see("found", ".reply");
  assert.equal(await page.locator(".prompt", { hasText: "recall totals" }).count(), 1);

  await visitor.press("Details and actions");
  await visitor.review("actions");
  await visitor.press("Merge…");
  await visitor.press("Squash into one commit");
  await sheet.getByLabel("Commit message").fill("Check the sum");
  await visitor.press("Commit and merge");
  await eventually(() => assert.match(readFileSync("app.txt", "utf8"), /checked_sum/));
  await visitor.press("Details and actions");
  await visitor.press("Stop");
  await visitor.see("Stop totals?");
  await visitor.press("Stop");
  await visitor.see("stopped", ".heading");
  await visitor.review("stopped");
  await visitor.press("Restart");
  await visitor.see(/^(idle|done)/, ".heading");

  agents("access", "revoke", id);
  await visitor.see("access was revoked");
  assert(!(await page.content()).includes("totals"));
  assert.equal(await page.evaluate(() => localStorage.length), 0);
});
