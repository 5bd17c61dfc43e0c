// Tests the compatible APIs with Shlink's and Kutt's published clients from npm. The script `run`
// starts the server.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { ShlinkApiClient } from "@shlinkio/shlink-js-sdk";
import { ErrorType } from "@shlinkio/shlink-js-sdk/api-contract";
import { FetchHttpClient } from "@shlinkio/shlink-js-sdk/fetch";

const { default: Kutt } = createRequire(import.meta.url)("kutt");
const { BASE_URL, KEY } = process.env;
assert.match(BASE_URL, /^http:\/\/localhost:/, "without a local URL, Kutt's client would call the public service");

/** @param {string} shortUrl */
async function destination(shortUrl) {
  // A link with a visit limit redirects only browsers and known tools, so this poses as curl.
  const headers = { "user-agent": "curl/8.14.1" };
  return (await fetch(shortUrl, { redirect: "manual", headers })).headers.get("location");
}

test("Shlink's SDK", async () => {
  const shlink = new ShlinkApiClient(new FetchHttpClient(), { baseUrl: BASE_URL, apiKey: KEY });
  assert.equal((await shlink.health()).status, "pass");

  const made = await shlink.createShortUrl({ longUrl: "https://example.com/s", customSlug: "sdk", tags: ["sdk"], maxVisits: 9 });
  assert.equal(await destination(`${made.shortUrl}?a=1`), "https://example.com/s?a=1");
  await assert.rejects(shlink.createShortUrl({ longUrl: made.longUrl, customSlug: "sdk" }), { type: ErrorType.INVALID_SLUG });

  const edited = await shlink.updateShortUrl(made, { title: "Edited", maxVisits: null, crawlable: false });
  assert.deepEqual([edited.title, edited.meta.maxVisits], ["Edited", null]);
  assert.deepEqual(await shlink.getShortUrl(made), edited);
  const list = await shlink.listShortUrls({ tags: ["sdk"], page: "1", orderBy: { field: "visits", dir: "DESC" } });
  assert.deepEqual([list.data, list.pagination.totalItems], [[edited], 1]);

  await shlink.deleteShortUrl(made);
  await assert.rejects(shlink.getShortUrl(made), { type: ErrorType.INVALID_SHORTCODE });
});

test("Kutt's client", async () => {
  const kutt = new Kutt().set("api", `${BASE_URL}/api/v2`).set("key", KEY);
  const links = kutt.links();
  assert(await kutt.health().check());

  const made = await links.create({ target: "https://example.com/k", customurl: "npm", expire_in: "2 hours", reuse: false });
  assert.equal(await destination(made.link), "https://example.com/k");
  assert(made.created_at.getFullYear() > 2020);
  await assert.rejects(links.create({ target: made.target, customurl: "npm" }), { message: "Custom URL is already in use." });

  const edited = await links.update(made.id, { target: "https://example.com/edited", address: "npm" });
  assert.deepEqual((await links.list({ limit: 1 })).data, [edited]);

  assert.equal(await links.remove(made.id), "Link has been deleted successfully.");
  await assert.rejects(links.remove(made.id), { message: "Link was not found." });
});
