// What a phone does to a page: its camera, its keyboard, a network that stalls, and being put away.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { agents, eventually, json, require, run, session } from "./harness.mjs";

/** Reads the QR code that `web pair` prints, with a decoder that is not ours. */
function scan(output) {
  const SCALE = 4;
  const lines = output.trim().split("\n").slice(1);
  const size = lines[0].length * SCALE;
  const pixels = new Uint8ClampedArray(size * size * 4).map((_, index) => {
    const x = Math.floor(((index >> 2) % size) / SCALE);
    const y = Math.floor((index >> 2) / size / SCALE);
    return ["█", y % 2 ? "▄" : "▀"].includes(lines[y >> 1][x]) ? 255 : 0;
  });
  return require("jsqr")(pixels, size, size, { inversionAttempts: "dontInvert" }).data;
}

function received(expected) {
  return eventually(() => assert.equal(readFileSync("keys", "utf8"), expected));
}

await run(async (open) => {
  const phone = await open("phone");
  const { page, context } = phone;
  const browser = await context.newCDPSession(page);
  await page.goto(scan(agents("web", "pair")));
  await phone.press("Pair");
  await phone.press(/^keys/, "link");
  await eventually(async () => {
    assert.deepEqual(await browser.send("Page.getInstallabilityErrors"), {
      installabilityErrors: [],
    });
  });

  // A word is composed, corrected and only then committed, as Android's keyboards do.
  await phone.press(/Type in the terminal/, "textbox");
  for (const text of ["t", "te", "teh", "the"]) {
    await browser.send("Input.imeSetComposition", { text, selectionStart: 9, selectionEnd: 9 });
  }
  await browser.send("Input.insertText", { text: "the " });
  await browser.send("Input.imeSetComposition", { text: "か", selectionStart: 1, selectionEnd: 1 });
  await browser.send("Input.insertText", { text: "漢" });
  for (const key of ["Esc", "Shift Tab", "Up", "Ctrl"]) await phone.press(key);
  await page.keyboard.type("dd");
  const typed = "teh\x7f\x7fhe 漢\x1b\x1b[Z\x1b[A\x04d";
  await received(typed);

  await phone.press("Earlier output");
  await phone.see("line 100", ".grid");
  await phone.review("scrollback");
  await phone.press(/back to live/);

  // The link stalls with a key on its way, and is then lost.
  const gateway = json("web", "status").pid;
  process.kill(gateway, "SIGSTOP");
  await phone.press("Tab");
  await phone.see("Reconnecting");
  await phone.press("Enter");
  await phone.see("Nothing was sent");
  process.kill(gateway, "SIGKILL");
  await phone.see("Up to date again");
  await phone.press("Left");
  await received(`${typed}\x1b[D`);

  // A prompt on its way is not offered again, in whichever view.
  await phone.press("Conversation", "link");
  await page.getByRole("textbox", { name: "Prompt" }).fill("half a thought");
  process.kill(json("web", "status").pid, "SIGSTOP");
  await phone.press("Send");
  await phone.press("Diff", "link");
  await page.getByRole("button", { name: "Send", disabled: true }).waitFor();

  // Its draft and the doubt outlast the page, which opens with no server at all.
  agents("server", "stop");
  await page.reload();
  await phone.see("Cannot reach the server");
  agents("ls");
  await eventually(async () => {
    assert.equal(
      await page.getByRole("textbox", { name: "Prompt" }).inputValue(),
      "half a thought",
    );
  });
  await phone.see("may have arrived already");

  const kept = await page.evaluate(async () => {
    return (await (await caches.open("page")).keys()).map((request) => request.url);
  });
  assert(!kept.join().includes("#"), String(kept));

  // The view pans to the cursor, and Back closes a sheet.
  agents("new", "-n", "wide", "--", "cat");
  await page.goto(new URL(`#/session/${session("wide").id}`, page.url()).href);
  await phone.press(/Type in the terminal/, "textbox");
  await page.keyboard.type(`${"x".repeat(100)}!`);
  await phone.see("x!", ".screen");
  const { x } = await page.locator(".cursor").boundingBox();
  assert(x > 0 && x < page.viewportSize().width, `the cursor is at ${x}`);
  await phone.press("Details and actions");
  await page.goBack();
  await page.getByRole("dialog").waitFor({ state: "detached" });

  await context.grantPermissions(["notifications"]);
  agents("new", "-n", "job", "-a", "asker", "--", "job", "first", "second");
  await eventually(async () => assert.equal(await page.title(), "(1) agents"));
  agents("answer", "job", "deny");
  await eventually(async () => {
    const shown = await page.evaluate(async () => {
      const all = await (await navigator.serviceWorker.ready).getNotifications();
      return all.map(({ title, body }) => `${title}: ${body}`);
    });
    assert.deepEqual(shown, ["job needs you: approve second"]);
  });

  // From here on, the keyboard alone.
  await page.getByRole("link", { name: "Inbox" }).press("Enter");
  await phone.see("second", "#inbox .question");
  await page.locator("#inbox [aria-disabled=false]").first().waitFor();
  for (const key of ["ArrowDown", "Tab", "Enter"]) await page.keyboard.press(key);
  await eventually(() => assert.equal(readFileSync("job", "utf8"), "No first\nYes second\n"));
  assert.deepEqual(session("keys").watchers, []);
});
