// One page lists the sessions of the other hosts, and each is opened on its own host's page.

import assert from "node:assert/strict";
import { run } from "./harness.mjs";

const [pairingLink, question] = process.argv.slice(2);

await run(async (open) => {
  const phone = await open("phone");
  const { page } = phone;
  await phone.pair();
  await phone.see("build:api");
  await phone.see(question);
  await phone.see("build:tests");
  await phone.see("off · unreachable");
  assert.equal(await page.title(), "(1) agents");
  await phone.review("hub");
  assert.deepEqual(phone.faults, []);

  const hub = page.url();
  await page.goto(pairingLink);
  await phone.press("Pair");
  await phone.see("New session");
  await page.goto(hub);
  await phone.press(/^build:api/, "link");
  await page.getByRole("heading", { name: "api", exact: true }).waitFor();
  const { origin } = new URL(pairingLink);
  assert.equal(new URL(page.url()).origin, origin);
  phone.faults = phone.faults.filter((fault) => !fault.startsWith(origin));
});
