// Names, answers, output and files that hold HTML stay text, for a device and for a link.

import assert from "node:assert/strict";
import { agents, json, run } from "./harness.mjs";

/** It is also the name of a session, and of a file. */
const attack = process.argv[2];

async function assertInert(visitor, selector) {
  await visitor.see(attack, selector);
  const { page } = visitor;
  assert.equal(await page.locator("main :is(img, script, iframe, svg, [onerror])").count(), 0);
  const links = await page.locator("a").evaluateAll((all) => all.map((link) => link.href));
  const others = links.filter((link) => !link.startsWith(new URL(page.url()).origin));
  assert(
    others.every((link) => link.startsWith("https://example.com/")),
    String(others),
  );
  return others;
}

await run(async (open) => {
  const phone = await open("phone");
  await phone.pair();
  await assertInert(phone, ".name");
  await phone.press(/^<img/, "link");
  await assertInert(phone, ".prompt");
  assert.equal((await assertInert(phone, ".reply")).length, 2);
  await phone.see("checked", ".reply td");
  await phone.page.locator("summary").first().tap();
  await assertInert(phone, ".result");
  await phone.review("markdown");
  await phone.press("Earlier messages");
  await phone.see("the very first", ".prompt");
  await phone.press("Diff", "link");
  await assertInert(phone, ".path");
  await assertInert(phone, ".line");
  await phone.press("Details and actions");
  await assertInert(phone, "dialog");
  await phone.press("Cancel");
  await phone.press("Inbox", "link");
  await phone.press(/^output/, "link");
  assert.equal((await assertInert(phone, ".screen")).length, 1);

  const guest = await open("desktop");
  const { link, id } = json("share", attack, "--for", "reviewer");
  await guest.page.goto(link);
  await assertInert(guest, "h1");
  await assertInert(guest, ".reply");
  assert(!guest.page.url().includes(link.split(".").pop()), "the secret stays in the address");
  assert.equal(await guest.page.locator("textarea, #inbox, a[href$=diff]").count(), 0);
  await guest.review("observer");
  await guest.page.reload();
  await guest.see("view only");
  agents("access", "revoke", id);
  await guest.see("This link does not work");
  await guest.review("revoked");

  await guest.page.goto(json("share", attack, "--access", "interact", "--unsandboxed").link);
  await guest.see("opens only once");
  assert(json("access", "ls").at(-1).unclaimed);
  await guest.page.route("**/redeem", (route) => route.abort(), { times: 1 });
  await guest.page.reload();
  await guest.press("Open it here");
  await guest.press("Try again");
  await guest.page.getByRole("textbox", { name: "Prompt" }).fill("from a guest");
  await guest.page.keyboard.press("Enter");
  await guest.see("re: from a guest");
});
