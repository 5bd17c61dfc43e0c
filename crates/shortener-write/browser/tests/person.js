// Someone at a browser, and what must hold of every page that they see.

import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";

const DESK = { width: 1280, height: 800 };
const PHONE = { width: 360, height: 740 };
const LOOKS = [
  ["phone", PHONE, "dark"],
  ["phone", PHONE, "light"],
  ["desk", DESK, "dark"],
  ["desk", DESK, "light"],
];

/** If any of this is ever taken as markup, the page gains an element that `inspect` looks for. */
export const MARKUP = `"'></title></select><i data-injected>&amp;`;

export class Person {
  /** @type {string[]} */
  faults = [];

  /**
   * @param {import("playwright-core").BrowserContext} context
   * @param {import("./stage.js").Stage} stage
   */
  static async of(context, stage) {
    const person = new Person();
    context.setDefaultTimeout(15_000);
    context.on("weberror", (error) => person.faults.push(String(error.error())));
    context.on("console", (message) => message.type() === "error" && person.faults.push(message.text()));
    context.on("request", (request) => {
      const { origin } = new URL(request.url());
      const isFollowing = origin === stage.elsewhere && request.isNavigationRequest();
      if (origin !== stage.base && !isFollowing) person.faults.push(`asked for ${request.url()}`);
    });
    person.page = await context.newPage();
    return person;
  }

  /** @param {Record<string, string>} values by label */
  async fill(values) {
    for (const [label, value] of Object.entries(values)) await this.field(label).fill(value);
  }

  /** @param {string} label */
  field(label) {
    return this.page.getByLabel(label, { exact: true });
  }

  /** @param {string | RegExp} name */
  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** @param {() => Promise<unknown>} action that loads a page */
  async load(action) {
    await Promise.all([this.page.waitForEvent("load"), action()]);
  }

  /** @param {string} name */
  async submit(name) {
    await this.load(() => this.button(name).click());
  }

  /** @param {string | RegExp} name */
  async follow(name) {
    await this.load(() => this.page.getByRole("link", { name, exact: true }).click());
  }

  /** @param {string} text */
  async unfold(text) {
    await this.page.locator("summary", { hasText: text }).click();
  }

  /** @param {string} text */
  async sees(text) {
    await this.page.getByText(text).filter({ visible: true }).first().waitFor();
  }

  /** The codes in the list that is shown. */
  async codes() {
    return this.page.locator(".link .name bdi").allTextContents();
  }

  /**
   * Chromium notes on its console each page that comes with an error status, as a refusal must.
   * @param {number} status
   */
  async wasRefused(status) {
    await this.page.evaluate(() => {});
    assert.match(this.faults.shift() ?? "", new RegExp(`responded with a status of ${status}`));
  }

  /**
   * Checks the page as it is now, on a phone and at a desk, in light and dark.
   * @param {string} name of its screenshots, which go to the folder SCREENSHOTS if that is set
   */
  async inspect(name) {
    const { page } = this;
    await page.evaluate(axe.source);
    for (const [device, size, colorScheme] of LOOKS) {
      const look = `${name}-${device}-${colorScheme}`;
      await page.setViewportSize(size);
      await page.emulateMedia({ colorScheme });
      if (process.env.SCREENSHOTS) {
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${look}.png`), fullPage: true, caret: "initial" });
      }
      const width = await page.evaluate(() => document.documentElement.scrollWidth);
      assert(width <= size.width, `${look} scrolls sideways: ${width} px`);
      // Each size and each scheme once.
      if ((device === "phone") === (colorScheme === "dark")) assert.deepEqual(await this.#barriers(), [], look);
    }
    assert.equal(await page.locator("[data-injected]").count(), 0, `${name} took text for markup`);
    assert.deepEqual(this.faults, [], name);
  }

  async #barriers() {
    const { violations } = await this.page.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    return serious.flatMap(({ id, nodes }) => nodes.map(({ target, failureSummary }) => `${id} ${target}: ${failureSummary}`));
  }
}
