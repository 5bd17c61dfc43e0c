import assert from "node:assert/strict";
import { test } from "node:test";

import { MARKUP } from "./person.js";
import { Stage } from "./stage.js";

const LONG_URL = `https://example.com/${"very-long-path/".repeat(60)}?q=${"x".repeat(900)}`;
const LONG_ALIAS = "w".repeat(120);
const LONG_NAME = `${"n".repeat(50)}@example.com`;
const IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.0 Mobile/15E148 Safari/604.1";

test("every page holds up", async (t) => {
  const flags = ["--domains", "go.example", "--trusted-proxies", "127.0.0.1", "--country-header", "x-country"];
  const stage = await Stage.start(t, flags);
  const admin = await stage.invited(stage.firstLink);
  const { page } = admin;
  const look = async (name, path, text) => {
    await page.goto(path);
    await admin.sees(text);
    await admin.inspect(name);
  };

  await t.test("when empty", async () => {
    await look("links-empty", "/_/links", "No links yet");
    await look("overview-empty", "/_/overview", "No clicks in this period");
    await look("keys-empty", "/_/keys", "No keys");
    await look("takedowns-empty", "/_/takedowns", "No takedowns");
    await look("jobs-empty", "/_/jobs", "No jobs are under way");
    await look("account", "/_/account", "Bookmarklet");
  });

  await t.test("when full of long text and markup", async () => {
    await fill(stage);
    await look("home-full", "/_/", MARKUP);
    await look("links-full", "/_/links", MARKUP);
    await look("link-full", "/_/links/odd", MARKUP);
    await admin.sees("Spain");
    await look("link-long", `/_/links/${LONG_ALIAS}`, LONG_NAME);
    await look("overview-full", "/_/overview?range=7d", "Direct or unknown");
    await look("edit", "/_/links/odd/edit", MARKUP);
    assert.equal(await admin.field("Title").inputValue(), MARKUP);
    await look("people", "/_/people", LONG_NAME);
    await look("person", `/_/people/${LONG_NAME}`, LONG_NAME);
  });

  await t.test("with markup in its address or in a name that is refused", async () => {
    const markup = encodeURIComponent(MARKUP);
    await look("links-by-tag", `/_/links?tag=${markup}&q=${markup}`, "odd");
    await look("home-suggested", `/_/?url=${markup}&title=${markup}`, "Options");
    await page.goto(`/_/overview?owner=${markup}&from=${markup}&to=${markup}`);
    await admin.wasRefused(422);
    await admin.inspect("overview-wrong");
    await page.goto("/_/people");
    await admin.fill({ "Name or email address": MARKUP });
    await admin.submit("Invite");
    await admin.wasRefused(422);
    assert.equal(await admin.field("Name or email address").inputValue(), MARKUP);
    await admin.inspect("people-wrong");
  });

  await t.test("while rules are added and removed", async () => {
    await page.goto("/_/links/odd/edit");
    await admin.button("Remove").first().click();
    await admin.button("Add a rule").click();
    await admin.field("Languages").last().fill("pt-BR");
    await admin.field("Send them to").last().fill("example.com/pt");
    await admin.submit("Save");
    assert.deepEqual((await stage.api("GET", "/urls/odd")).rules, [{ language: "pt-BR", url: "https://example.com/pt" }]);
  });

  await t.test("while paging and editing many", async () => {
    await page.goto("/_/links");
    const first = await admin.codes();
    await admin.follow("Next");
    const second = await admin.codes();
    assert.equal(new Set([...first, ...second]).size, 33);
    await admin.field("Select all").check();
    await admin.submit("Edit");
    await admin.fill({ "Add tags": "old" });
    await admin.inspect("links-edit");
    await admin.submit("Save");
    assert.equal((await stage.api("GET", "/urls?tag=old")).links.length, second.length);
    await admin.follow("Previous");
    assert.deepEqual(await admin.codes(), first);

    await admin.field("Select all").check();
    await stage.api("DELETE", "/urls/later");
    await admin.submit("Enable");
    await admin.wasRefused(404);
    await admin.sees("1 link was not changed");
    await admin.inspect("links-not-changed");
  });

  await t.test("while a key is made and revoked", async () => {
    await page.goto("/_/keys");
    await admin.fill({ "What is it for?": MARKUP });
    await admin.submit("Make a key");
    const headers = { authorization: `Bearer ${await page.locator(".secret code").innerText()}` };
    assert.equal((await fetch(`${stage.base}/urls`, { headers })).status, 200);
    await admin.inspect("keys-made");
    await admin.button(/^Revoke "/).click();
    await admin.submit("Revoke for good");
    await admin.sees("No keys");
  });

  await t.test("while links are taken down and freed", async () => {
    await page.goto("/_/takedowns");
    await admin.fill({ Host: "example.org", Reason: MARKUP });
    await admin.submit("See what it would block");
    await admin.sees("This would block 30 links");
    await admin.inspect("takedown-preview");
    assert.equal((await stage.api("GET", "/urls/plain-0")).status, "active");
    await admin.submit("Take them down");
    await admin.sees(MARKUP);
    await admin.inspect("takedowns-full");
    assert.equal((await stage.api("GET", "/urls/plain-0")).status, "blocked");
    await look("jobs-full", "/_/jobs", "Block the links of takedown 1");
    await page.goto("/_/takedowns");
    await admin.button("Lift").click();
    await admin.submit("Lift it");
    assert.equal((await stage.api("GET", "/urls/plain-0")).status, "active");
  });

  await t.test("for a visitor", async () => {
    await look("visit-preview", "/odd+", "example.com");
    await stage.api("PATCH", "/urls/plain-28", { status: "blocked" });
    await stage.api("PATCH", "/urls/plain-29", { expires_at: "2001-01-01T00:00:00Z" });
    for (const [name, code, status] of [["missing", "nothing", 404], ["blocked", "plain-28", 410], ["expired", "plain-29", 410]]) {
      await page.goto(`/${code}`);
      await admin.wasRefused(status);
      await admin.inspect(`visit-${name}`);
    }
  });
});

/** @param {Stage} stage */
async function fill(stage) {
  await stage.api("POST", "/api/users", { name: LONG_NAME });
  const plain = (_, number) => ({ url: `https://example.org/${number}`, alias: `plain-${number}` });
  await stage.api("POST", "/shorten/batch", { links: Array.from({ length: 30 }, plain) });
  for (const link of [
    { alias: LONG_ALIAS, url: LONG_URL, title: "T".repeat(500), tags: ["t".repeat(64), "b", "c"], owner: LONG_NAME },
    { alias: "later", url: LONG_URL, starts_at: "2999-01-01T00:00:00Z", password: "secret", max_visits: 1000 },
    { alias: "odd", url: LONG_URL, title: MARKUP, tags: [MARKUP], external_id: MARKUP, rules: [{ os: ["linux", "windows"], country: "MX", url: LONG_URL }] },
  ]) {
    await stage.api("POST", "/shorten", link);
  }
  const referrers = [`https://${MARKUP}/`, `https://${"r".repeat(200)}.example/`, ..."abcdefg".split("").map((name) => `https://${name}.example/`)];
  for (const [number, referer] of referrers.entries()) {
    await stage.visit("odd", { referer, "x-country": number % 2 ? "ES" : "JP", ...(number % 3 ? {} : { "user-agent": IPHONE }) });
  }
  await stage.visit(LONG_ALIAS);
  await stage.counted("odd", referrers.length);
  await stage.counted(LONG_ALIAS, 1);
  const counted = (await stage.api("GET", "/urls/odd/stats")).referrers;
  assert.equal(counted.find(({ value }) => value === null)?.clicks, 1, "a referrer with markup in its host counts as unknown");
}
