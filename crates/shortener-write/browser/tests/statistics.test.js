// Narrowing statistics by clicking on their rows, on a laptop and on a phone.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { Fixture } from "./fixture.js";
import { MARKUP } from "./person.js";

const IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.0 Mobile/15E148 Safari/604.1";
const SCREENS = { laptop: { width: 1280, height: 800 }, phone: { width: 360, height: 740 } };

/**
 * Starts a service with some clicks, and opens its Overview for 7 days as the admin.
 * @param {import("node:test").TestContext} context
 * @param {{ width: number, height: number }} viewport
 */
async function openOverview(context, viewport) {
  const fixture = await Fixture.start(context, ["--trusted-proxies", "127.0.0.1,::1", "--country-header", "x-country"]);
  const url = `https://example.com/?utm_campaign=${encodeURIComponent(`${MARKUP}, 50%`)}`;
  await fixture.api("POST", "/shorten", { alias: "menu", url, tags: ["print"] });
  await fixture.api("POST", "/shorten", { alias: "news", url: "https://example.com/" });
  await fixture.api("POST", "/shorten", { alias: "never-clicked", url: "https://example.com/" });
  const spanishPhone = { "x-country": "ES", "user-agent": IPHONE, referer: "https://l.instagram.com/" };
  for (const [path, headers, count] of [
    ["menu?qr=1", spanishPhone, 3],
    ["news", spanishPhone, 1],
    ["news", { "x-country": "ES" }, 2],
    ["news", { "x-country": "IN" }, 4],
  ]) {
    for (let visit = 0; visit < count; visit++) assert.equal(await fixture.visit(path, headers), 301);
  }
  await fixture.waitForClicks("menu", 3);
  await fixture.waitForClicks("news", 7);
  const person = await fixture.acceptInvitation(fixture.adminInvitation, { viewport, timezoneId: "UTC" });
  await person.page.goto("/_/overview?range=7d");
  return person;
}

/**
 * The clicks in the total, and each top link's code with its clicks.
 * @param {import("playwright-core").Page} page
 */
async function figures(page) {
  const links = page.locator("section", { has: page.getByRole("heading", { name: "Top links" }) });
  const cells = await links.locator("tbody bdi, tbody td:first-of-type").allTextContents();
  return [await page.locator(".total").first().textContent(), ...cells].join(" ");
}

/** @param {import("playwright-core").Locator} element */
async function centreOf(element) {
  await element.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await element.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

for (const [screen, viewport] of Object.entries(SCREENS)) {
  test(`on a ${screen}, a row becomes a filter that stays in the address until its chip is removed`, async (context) => {
    const person = await openOverview(context, viewport);
    const { page } = person;
    assert.equal(await figures(page), "10 news 7 menu 3");
    assert.equal(await page.locator(".change").first().textContent(), "Up from 0");
    assert.equal(await page.locator("tr", { hasText: "Spain" }).locator(".flag").textContent(), "🇪🇸");

    await person.follow("Spain");
    // The whole row takes the click, and not only its name.
    const { x, y } = await centreOf(page.locator("tr", { hasText: "Phone" }).locator("td").first());
    await person.waitForLoad(() => page.mouse.click(x, y));
    await page.reload();

    assert.equal(new URL(page.url()).search, "?country=ES&range=7d&device=mobile");
    assert.equal(await figures(page), "4 menu 3 news 1");
    await person.sees("Not known under a filter");

    await person.follow("30 days");
    await person.expand("Choose the days");
    await person.fill({ "First day": "2026-01-01" });
    await person.submit("Show");
    assert.equal(await figures(page), "4 menu 3 news 1");

    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "Download CSV" }).click()]);
    assert.match(readFileSync(await download.path(), "utf8"), /^\uFEFF"field".*\n"total","",4,""\n/);

    await person.follow(/^Remove the filter Device/);
    assert.equal(await figures(page), "6 news 3 menu 3");
    await person.follow(`${MARKUP}, 50%`);
    assert.equal(await figures(page), "3 menu 3");
    await person.follow(/\/\s*menu$/);
    assert.equal(await page.locator(".chips li").count(), 2);
    await person.sees("QR code");
    await person.checkPage(`filtered-link-on-${screen}`);
  });
}

test("a wrong filter is named and can be removed, and a long host gives way to the code", async (context) => {
  const person = await openOverview(context, SCREENS.laptop);
  const { page } = person;

  await page.goto("/_/overview?country=Spain");
  await person.wasRefused(422);
  await person.sees("two letters of ISO 3166");
  await person.follow(/^Remove the filter Country/);
  await person.checkPage("overview-with-clicks");

  await page.setViewportSize(SCREENS.phone);
  const row = page.locator(".ranking a", { hasText: "news" });
  await row.locator(".prefix").evaluate((prefix) => (prefix.textContent = "a-rather-long-host-name-for-short-links.example/"));
  const isCut = (element) => element.scrollWidth > element.clientWidth;
  assert.deepEqual([await row.locator(".prefix").evaluate(isCut), await row.locator("bdi").evaluate(isCut)], [true, false]);
});
