// Tests that going back, reloading or having to sign in again loses nothing and repeats nothing.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PASSWORD, Fixture } from "./fixture.js";

test("going back, reloading and signing in on the way", async (t) => {
  const fixture = await Fixture.start(t);
  const admin = await fixture.acceptInvitation(fixture.adminInvitation);
  const { page } = admin;
  const add = (alias) => fixture.api("POST", "/shorten", { url: fixture.otherSite, alias });

  async function signIn() {
    await admin.fill({ Name: "admin", Password: PASSWORD });
    await admin.submit("Sign in");
  }

  await t.test("no tick moves to another link when the list has grown", async () => {
    for (const alias of ["one", "two", "three", "four"]) await add(alias);
    await page.goto("/_/links");
    for (const alias of ["one", "three"]) await admin.field(`Select ${alias}`).check();
    await page.goto("/_/links/one");
    await add("five");

    await page.goBack();

    await admin.field("Select five").waitFor();
    for (const alias of ["two", "four", "five"]) assert(!(await admin.field(`Select ${alias}`).isChecked()), alias);
  });

  await t.test("reloading shows the same key, and makes no other", async () => {
    await page.goto("/_/keys");
    await admin.fill({ "What is it for?": "mailer" });
    await admin.waitForLoad(() => page.locator("form.card button").dblclick());
    const secret = await page.locator(".secret code").innerText();

    await page.reload();

    assert.equal(await page.locator(".secret code").innerText(), secret);
    assert.equal((await fixture.api("GET", "/api/keys")).keys.length, 1);
  });

  await t.test("a form outlasts the end of its sign-in", async () => {
    await page.goto("/_/");
    await admin.fill({ "Long URL": `${fixture.otherSite}/typed` });
    await page.context().clearCookies({ name: "shortener_sign_in" });

    await admin.submit("Shorten");
    await admin.wasRefused(401);
    await admin.checkPage("sign-in-kept");
    await signIn();
    await admin.checkPage("resume");
    await admin.submit("Send it now");

    assert.equal((await fixture.api("GET", "/urls?q=typed")).links.length, 1);
  });

  await t.test("the bookmarklet's page outlasts signing in, however long its title", async () => {
    await page.context().clearCookies({ name: "shortener_sign_in" });
    await page.goto(`/_/?${new URLSearchParams({ url: `${fixture.otherSite}/marked`, title: "long ".repeat(150) })}`);
    await signIn();

    await admin.submit("Shorten");

    const [link] = (await fixture.api("GET", "/urls?q=marked")).links;
    assert.match(link.title, /^long long/);
  });
});

test("where anyone may shorten, each sign-in link leads back to the bookmarklet's page", async (t) => {
  const fixture = await Fixture.start(t, ["--allow-anonymous"]);
  const { page } = await fixture.newPerson();

  await page.goto("/_/?url=example.com");

  const links = await page.getByRole("link", { name: /sign in/i }).evaluateAll((all) => all.map(({ href }) => href));
  assert.deepEqual([...new Set(links.map((href) => new URL(href).searchParams.get("next")))], ["/?url=example.com"]);
});
