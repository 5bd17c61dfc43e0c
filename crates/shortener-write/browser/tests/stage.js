// A fresh `shortener serve`, another site for links to lead to, and Chromium.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

import { Person } from "./person.js";

export const PASSWORD = "four words do well";
export const BROWSER = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36";
const KEY = "an-admin-key-that-only-tests-ever-use";

export class Stage {
  /** What the other site answers every request with. */
  elsewherePage = "<h1>Arrived</h1>";

  /**
   * @param {import("node:test").TestContext} test
   * @param {string[]} flags
   */
  static async start(test, flags = []) {
    const stage = new Stage();
    const folder = mkdtempSync(join(tmpdir(), "shortener-"));
    const server = spawn(process.env.BINARY ?? "shortener", ["serve", "--listen", "127.0.0.1:0", ...flags], {
      cwd: folder,
      env: { PATH: process.env.PATH, SHORTENER_ADMIN_KEY: KEY, SHORTENER_LOG_LEVEL: "warn" },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const elsewhere = createServer((_, reply) => {
      reply.setHeader("content-type", "text/html");
      reply.end(`<!doctype html><link rel="icon" href="data:,"><title>Elsewhere</title>${stage.elsewherePage}`);
    });
    const [exited, listening] = [once(server, "exit"), once(elsewhere.listen(0, "127.0.0.1"), "listening")];
    test.after(async () => {
      await stage.browser?.close();
      elsewhere.close();
      server.kill();
      await exited;
      rmSync(folder, { recursive: true });
    });

    for await (const line of createInterface(server.stdout)) {
      stage.firstLink = line.match(/http\S+welcome\S+/)?.[0];
      if (stage.firstLink) break;
    }
    assert(stage.firstLink, "the first start prints a link");
    await listening;
    stage.base = new URL(stage.firstLink).origin;
    // To a browser this is not the same site as localhost.
    stage.elsewhere = `http://127.0.0.1:${elsewhere.address().port}`;
    stage.browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath("chromium") });
    return stage;
  }

  /** @param {import("playwright-core").BrowserContextOptions} options */
  async stranger(options = {}) {
    // Headless Chromium's own name would count as a bot's.
    const usual = { baseURL: this.base, userAgent: BROWSER, timezoneId: "Asia/Kathmandu", locale: "en-GB" };
    return Person.of(await this.browser.newContext({ ...usual, ...options }), this);
  }

  /**
   * @param {string} invitation
   * @param {import("playwright-core").BrowserContextOptions} options
   */
  async invited(invitation, options = {}) {
    const person = await this.stranger(options);
    await person.page.goto(invitation);
    await person.fill({ "New password": PASSWORD, "The same again": PASSWORD });
    await person.submit("Set the password");
    return person;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   */
  async api(method, path, body) {
    const headers = { authorization: `Bearer ${KEY}`, "content-type": "application/json" };
    const reply = await fetch(this.base + path, { method, headers, body: JSON.stringify(body) });
    const text = await reply.text();
    assert(reply.ok, text);
    return text && JSON.parse(text);
  }

  /**
   * @param {string} code
   * @param {Record<string, string>} headers
   */
  async visit(code, headers = {}) {
    const options = { redirect: "manual", headers: { "user-agent": BROWSER, ...headers } };
    return (await fetch(`${this.base}/${code}`, options)).status;
  }

  /**
   * @param {string} code
   * @param {number} clicks
   */
  async counted(code, clicks) {
    await eventually(async () => (await this.api("GET", `/urls/${code}`)).clicks === clicks);
  }
}

/** @param {() => Promise<boolean>} holds */
export async function eventually(holds) {
  for (const deadline = Date.now() + 30_000; !(await holds()); await sleep(50)) {
    assert(Date.now() < deadline, `never held: ${holds}`);
  }
}

/** @param {string} program */
function onPath(program) {
  const file = process.env.PATH.split(delimiter).map((folder) => join(folder, program)).find(existsSync);
  assert(file, `${program} is not on PATH; CHROMIUM may name it instead`);
  return file;
}
