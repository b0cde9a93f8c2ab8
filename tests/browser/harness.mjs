// A real Chromium on a scratch home's web page. tests/it/web/browser.rs runs these scripts in a
// network namespace, with `agents` on the PATH and the gateway started.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

const PATIENCE = 45000;
const DEVICES = {
  phone: {
    viewport: { width: 390, height: 844 },
    deviceScaleFactor: 2,
    isMobile: true,
    hasTouch: true,
  },
  desktop: { viewport: { width: 1440, height: 900 } },
};

function onPath(program) {
  const found = process.env.PATH.split(":").find((folder) => existsSync(join(folder, program)));
  assert(found, `${program} is not on the PATH`);
  return join(found, program);
}

/** Loads the packages that `.ci/install` has put beside the linter. */
export const require = createRequire(realpathSync(onPath("biome")));

export function agents(...args) {
  return execFileSync("agents", args, { encoding: "utf8", stdio: "pipe" });
}

export function json(...args) {
  return JSON.parse(agents(...args, "--json"));
}

export function session(name) {
  return json("ls").find((each) => each.name === name);
}

/** Waits until `check` no longer throws. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await pause(50);
    }
  }
}

/** One browser, with storage of its own. */
class Visitor {
  /** Script errors, violations of the page's policy, alerts, missing files and other origins. */
  faults = [];

  constructor(context, page, device) {
    this.context = context;
    this.page = page;
    this.device = device;
    const { url } = json("web", "status");
    context.setDefaultTimeout(PATIENCE);
    context.on("request", (request) => {
      if (!request.url().startsWith(url)) this.faults.push(request.url());
    });
    context.on("response", (response) => {
      if (response.status() === 404) this.faults.push(response.url());
    });
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("dialog", (dialog) => this.faults.push(dialog.message()));
    page.on("console", (message) => {
      if (/Content.Security|Trusted/.test(message.text())) this.faults.push(message.text());
    });
  }

  async press(name, role = "button", within = this.page) {
    const target = within.getByRole(role, { name, exact: typeof name === "string" }).last();
    await (this.device === "phone" ? target.tap() : target.click());
  }

  see(text, selector = "body") {
    return this.page.locator(selector).getByText(text).filter({ visible: true }).first().waitFor();
  }

  async pair() {
    await this.page.goto(json("web", "pair", "--name", this.device).link);
    await this.press("Pair");
    await this.see("New session");
  }

  /** In both themes, it must suit a screen reader and fit the screen. */
  async review(name) {
    const { page } = this;
    await page.evaluate(require("axe-core").source);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      // A program chooses its own colours.
      const { violations } = await page.evaluate(() => window.axe.run({ exclude: [".grid"] }));
      const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html)}`);
      assert.deepEqual(found, [], `${name} in ${colorScheme}`);
      await this.screenshot(`${name}-${colorScheme}`);
    }
    const width = await page.evaluate(() => document.body.scrollWidth);
    assert.equal(width, page.viewportSize().width, `${name} is too wide`);
  }

  async screenshot(name) {
    const folder = process.env.AGENTS_SCREENSHOTS;
    if (!folder) return;
    mkdirSync(folder, { recursive: true });
    await this.page.screenshot({ path: join(folder, `${this.device}-${name}.png`) });
  }
}

/** `story` gets a function that opens one more browser. */
export async function run(story) {
  const { chromium } = require("playwright-core");
  const contexts = [];
  const visitors = [];
  try {
    await story(async (device) => {
      // A private window could not install the page.
      const profile = join(process.env.HOME, `profile-${contexts.length}`);
      const options = { ...DEVICES[device], executablePath: onPath("chromium") };
      const context = await chromium.launchPersistentContext(profile, options);
      contexts.push(context);
      visitors.push(new Visitor(context, context.pages()[0], device));
      return visitors.at(-1);
    });
    assert.deepEqual(
      visitors.flatMap((visitor) => visitor.faults),
      [],
    );
  } catch (error) {
    for (const visitor of visitors) {
      await visitor.screenshot("failure");
      console.error(visitor.faults, (await visitor.page.locator("body").innerText()).slice(-1500));
    }
    throw error;
  } finally {
    for (const context of contexts) await context.close();
  }
}
