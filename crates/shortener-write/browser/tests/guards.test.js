import assert from "node:assert/strict";
import { test } from "node:test";

import { Stage } from "./stage.js";

test("what must open or change nothing", async (t) => {
  const stage = await Stage.start(t);
  const admin = await stage.invited(stage.firstLink);
  const { page } = admin;
  await stage.api("POST", "/shorten", { url: stage.elsewhere, alias: "kept" });

  // The second is the same site to a browser, which therefore sends the cookie.
  for (const host of ["127.0.0.1", "localhost"]) {
    await t.test(`a post from a page on ${host}`, async () => {
      stage.elsewherePage = `<form method="post" action="${stage.base}/_/links">
        <input name="link" value="/kept"><button name="action" value="delete">Win a prize</button></form>`;
      await page.goto(stage.elsewhere.replace("127.0.0.1", host));
      admin.faults.length = 0;
      await admin.submit("Win a prize");
      await admin.wasRefused(403);
      await admin.sees("nothing was changed");
      assert.equal((await stage.api("GET", "/urls/kept")).status, "active");
    });
  }

  await t.test("a used invitation", async () => {
    const stranger = await stage.stranger();
    await stranger.page.goto(stage.firstLink);
    await stranger.wasRefused(404);
    await stranger.sees("This link has been used");
    assert.equal(await stranger.field("New password").count(), 0);
    await stranger.inspect("welcome-used");
  });

  await t.test("a suspended user's cookie", async () => {
    await page.goto("/_/people");
    await admin.fill({ "Name or email address": "shop" });
    await admin.submit("Invite");
    const member = await stage.invited(await page.locator(".secret code").innerText());
    await member.fill({ "Long URL": stage.elsewhere });

    await page.goto("/_/people/shop");
    await admin.submit("Suspend");

    await member.submit("Shorten");
    await member.wasRefused(401);
    await member.sees("Your sign-in had ended");
    assert.deepEqual((await stage.api("GET", "/urls?owner=shop")).links, []);
    await admin.inspect("person-suspended");
  });

  await t.test("a script, or a short link, that wants the cookies", async () => {
    assert.equal(await page.evaluate(() => document.cookie), "");
    assert.notDeepEqual(await page.context().cookies(`${stage.base}/_/`), []);
    assert.deepEqual(await page.context().cookies(`${stage.base}/kept`), []);
  });
});
