// Tests that posts from other sites, used invitations and suspended users are refused, and that
// cookies stay private.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Fixture } from "./fixture.js";

test("these get no access and change nothing", async (t) => {
  const fixture = await Fixture.start(t);
  const admin = await fixture.acceptInvitation(fixture.adminInvitation);
  const { page } = admin;
  await fixture.api("POST", "/shorten", { url: fixture.otherSite, alias: "kept" });

  // To a browser, `localhost` on another port is the same site as the server, so it sends the
  // cookie.
  for (const host of ["127.0.0.1", "localhost"]) {
    await t.test(`a post from a page on ${host}`, async () => {
      fixture.otherSitePage = `<form method="post" action="${fixture.base}/_/links">
        <input name="link" value="/kept"><button name="action" value="delete">Win a prize</button></form>`;
      await page.goto(fixture.otherSite.replace("127.0.0.1", host));
      admin.errors.length = 0;
      await admin.submit("Win a prize");
      await admin.wasRefused(403);
      await admin.sees("nothing was changed");
      assert.equal((await fixture.api("GET", "/urls/kept")).status, "active");
    });
  }

  await t.test("a used invitation", async () => {
    const anonymous = await fixture.newPerson();
    await anonymous.page.goto(fixture.adminInvitation);
    await anonymous.wasRefused(404);
    await anonymous.sees("This link has been used");
    assert.equal(await anonymous.field("New password").count(), 0);
    await anonymous.checkPage("welcome-used");
  });

  await t.test("a suspended user's cookie", async () => {
    await page.goto("/_/people");
    await admin.fill({ "Name or email address": "shop" });
    await admin.submit("Invite");
    const member = await fixture.acceptInvitation(await page.locator(".secret code").innerText());
    await member.fill({ "Long URL": fixture.otherSite });

    await page.goto("/_/people/shop");
    await admin.submit("Suspend");

    await member.submit("Shorten");
    await member.wasRefused(401);
    await member.sees("Your sign-in had ended");
    assert.deepEqual((await fixture.api("GET", "/urls?owner=shop")).links, []);
    await admin.checkPage("person-suspended");
  });

  await t.test("a script, or a short link, that wants the cookies", async () => {
    assert.equal(await page.evaluate(() => document.cookie), "");
    assert.notDeepEqual(await page.context().cookies(`${fixture.base}/_/`), []);
    assert.deepEqual(await page.context().cookies(`${fixture.base}/kept`), []);
  });
});
