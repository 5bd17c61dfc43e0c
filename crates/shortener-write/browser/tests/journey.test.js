import assert from "node:assert/strict";
import { test } from "node:test";

import { PASSWORD, Stage, eventually } from "./stage.js";

test("from the first start to a team", async (t) => {
  const stage = await Stage.start(t);
  const admin = await stage.stranger({ permissions: ["clipboard-read", "clipboard-write"] });
  const visitor = await stage.stranger();
  const { page } = admin;

  await t.test("the first to visit gets only the sign-in, and the printed link sets the password", async () => {
    await page.goto("/");
    assert.equal(page.url(), `${stage.base}/_/sign-in`);
    await admin.inspect("sign-in");
    await page.goto(stage.firstLink);
    await admin.fill({ "New password": PASSWORD, "The same again": "something else" });
    await admin.submit("Set the password");
    await admin.wasRefused(422);
    await admin.sees("The second password is not the same as the first.");
    await admin.inspect("welcome-wrong");
    await admin.fill({ "New password": PASSWORD, "The same again": PASSWORD });
    await admin.submit("Set the password");
    await admin.sees("Your password is set");
    await admin.inspect("home-empty");
  });

  await t.test("an error stands beside its field, and what was typed stays", async () => {
    await admin.unfold("Options");
    await admin.fill({ "Long URL": `${stage.elsewhere}/menu`, Alias: "api", Title: "Winter menu", Tags: "print, food" });
    await admin.unfold("Campaign");
    await admin.fill({ Source: "table card" });
    await admin.submit("Shorten");
    await admin.wasRefused(422);
    assert.equal(await admin.field("Alias").getAttribute("aria-invalid"), "true");
    assert.match(await page.locator("#alias-note").innerText(), /^The alias /);
    assert.equal(await admin.field("Title").inputValue(), "Winter menu");
    await admin.inspect("home-wrong");
  });

  await t.test("shortening gives a link to copy and its QR code", async () => {
    await admin.fill({ Alias: "menu" });
    await admin.submit("Shorten");
    await admin.button("Copy the short link").click();
    await page.locator("[data-copied]").waitFor();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), `${stage.base}/menu`);
    assert(await page.getByAltText("QR code").evaluate((image) => image.naturalWidth > 0));
    await admin.inspect("home-made");
  });

  await t.test("the link leads there, and the click is in today's column in the viewer's zone", async () => {
    await visitor.page.goto("/menu");
    assert.equal(visitor.page.url(), `${stage.elsewhere}/menu?utm_source=table+card`);
    await stage.counted("menu", 1);
    await admin.follow("Clicks");
    const clicked = new Date((await stage.api("GET", "/urls/menu")).last_clicked_at);
    const there = (options) => clicked.toLocaleString("en-GB", { timeZone: "Asia/Kathmandu", ...options });

    const column = page.locator(".chart g", { hasText: /: 1\s/ });
    await column.locator(".column").hover();
    assert(await column.locator(".reading").isVisible());
    assert.match(await column.textContent(), new RegExp(`${there({ weekday: "short" })} ${there({ day: "numeric" })} `));
    await admin.follow("24 hours");
    assert.match(await column.textContent(), new RegExp(`${there({ hour: "2-digit" })}:00: 1`));
    await admin.sees("Chrome");
    await admin.inspect("link");
  });

  await t.test("an edit changes where it leads", async () => {
    await admin.follow("Edit");
    await admin.fill({ "Destination URL": `${stage.elsewhere}/spring`, Password: "open sesame" });
    await admin.field("food").uncheck();
    await admin.submit("Save");
    await admin.sees("Saved.");
    const { url, tags, title } = await stage.api("GET", "/urls/menu");
    assert.deepEqual([url, tags, title], [`${stage.elsewhere}/spring`, ["print"], "Winter menu"]);
  });

  await t.test("a link behind a password opens with it", async () => {
    await eventually(async () => (await stage.visit("menu")) === 200);
    const guest = await stage.stranger();
    await guest.page.goto("/menu");
    await guest.inspect("visit-password");
    await guest.fill({ Password: "open sesame" });
    await guest.submit("Open the link");
    assert.equal(guest.page.url(), `${stage.elsewhere}/spring`);
    assert.deepEqual(guest.faults, []);
  });

  await t.test("the list follows the typing, and its address holds the state", async () => {
    for (const alias of ["tea", "coffee"]) await stage.api("POST", "/shorten", { url: `${stage.elsewhere}/drinks`, alias });
    await page.goto("/_/links");
    assert.deepEqual(await admin.codes(), ["coffee", "tea", "menu"]);
    await admin.field("Search").pressSequentially("DRINK");
    await page.waitForURL("**/links?q=DRINK");
    assert.deepEqual(await admin.codes(), ["coffee", "tea"]);
    await admin.field("Order").selectOption("Oldest first");
    await page.waitForURL("**/links?q=DRINK&sort=oldest");
    await page.reload();
    assert.deepEqual(await admin.codes(), ["tea", "coffee"]);
  });

  await t.test("several are disabled and then deleted at once", async () => {
    await admin.field("Select all").check();
    await admin.submit("Disable");
    assert.equal(await page.locator(".badge.disabled").count(), 2);
    await admin.field("Select all").check();
    await admin.submit("Delete");
    assert.deepEqual(await admin.codes(), ["tea", "coffee"]);
    await admin.inspect("links-delete");
    await admin.submit("Delete for good");
    await admin.sees("No link matches");
    await admin.inspect("links-no-match");
    assert.equal(await stage.visit("tea"), 410);
  });

  await t.test("an invited member sees their own links, and an editor all", async () => {
    const invite = async (name, role) => {
      await admin.follow("People");
      await admin.fill({ "Name or email address": name });
      await admin.field("Role").selectOption(role);
      await admin.submit("Invite");
      const person = await stage.invited(await page.locator(".secret code").innerText());
      await person.fill({ "Long URL": `${stage.elsewhere}/${name}` });
      await person.submit("Shorten");
      const code = await person.page.locator(".made bdi").innerText();
      await person.follow("Links");
      return [person, code];
    };
    const [member, membersCode] = await invite("shop", "member");
    await admin.inspect("invitation");
    await page.goto("/_/");
    const [editor, editorsCode] = await invite("desk", "editor");

    assert.deepEqual(await editor.codes(), [editorsCode, membersCode, "menu"]);
    await member.page.reload();
    assert.deepEqual(await member.codes(), [membersCode]);
    await member.page.goto("/_/links/menu");
    await member.wasRefused(404);
    await member.inspect("not-found");
    assert.deepEqual(editor.faults, []);
  });

  await t.test("after signing out and in, the bookmarklet's page is waiting", async () => {
    await page.goto("/_/account");
    const bookmarklet = await page.getByRole("link", { name: "Shorten this page" }).getAttribute("href");
    await admin.unfold("admin");
    await admin.submit("Sign out");
    await page.goto(`${stage.elsewhere}/a?b=c&d`);
    const opened = page.context().waitForEvent("page");
    await page.evaluate((href) => location.assign(href), bookmarklet);
    admin.page = await opened;
    await admin.fill({ Name: "admin", Password: PASSWORD });
    await admin.submit("Sign in");
    assert.equal(await admin.field("Long URL").inputValue(), `${stage.elsewhere}/a?b=c&d`);
    assert.equal(await admin.field("Title").inputValue(), "Elsewhere");
    assert.deepEqual([...admin.faults, ...visitor.faults], []);
  });
});
