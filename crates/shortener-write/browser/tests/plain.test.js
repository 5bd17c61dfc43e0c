import assert from "node:assert/strict";
import { test } from "node:test";

import { Stage, eventually } from "./stage.js";

test("with less than a mouse, a script and an account", async (t) => {
  const stage = await Stage.start(t, ["--allow-anonymous"]);
  const url = `${stage.elsewhere}/page`;

  await t.test("a stranger shortens and copies by keyboard alone", async () => {
    const stranger = await stage.stranger({ permissions: ["clipboard-read", "clipboard-write"] });
    const { page } = stranger;
    await page.goto("/_/");
    await stranger.inspect("home-anonymous");
    await page.keyboard.type(url);
    await stranger.load(() => page.keyboard.press("Enter"));
    await page.keyboard.press("Enter");
    await page.locator("[data-copied]").waitFor();
    await stranger.inspect("home-anonymous-made");

    await page.goto(await page.evaluate(() => navigator.clipboard.readText()));
    assert.equal(page.url(), url);
  });

  await t.test("with script off, a link is made with options, found and deleted", async () => {
    const admin = await stage.invited(stage.firstLink, { javaScriptEnabled: false });
    const { keyboard } = admin.page;
    await eventually(async () => (await admin.page.locator("#url:focus").count()) === 1);
    await keyboard.type(url);
    for (const key of ["Tab", "Tab", "Enter", "Tab"]) await keyboard.press(key);
    await keyboard.type("plain");
    await admin.load(() => keyboard.press("Enter"));
    assert.equal(await admin.page.locator(".made .name").getAttribute("href"), `${stage.base}/plain`);
    assert.equal(await admin.button("Copy the short link").count(), 0);

    await admin.follow("Links");
    await admin.fill({ Search: "plain" });
    await admin.submit("Apply");
    assert.deepEqual(await admin.codes(), ["plain"]);
    await admin.field("Select plain").check();
    await admin.submit("Delete");
    await admin.submit("Delete for good");
    assert.equal(await stage.visit("plain"), 410);
    assert.deepEqual(admin.faults, []);
  });
});
