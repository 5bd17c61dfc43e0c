// Comforts only: every page works without this.

const TYPING_PAUSE = 200;
const COPIED_FOR = 1500;

/**
 * Also covers elements that a search brings in later.
 * @param {string} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: Event) => unknown} handle
 */
function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/** @param {string} text */
function announce(text) {
  document.getElementById("announcer")?.replaceChildren(text);
}

/** @param {HTMLElement} button */
async function copy(button) {
  const text = button.dataset.copy ?? "";
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Browsers keep the clipboard from a page on plain http.
    prompt("Copy this:", text);
    return;
  }
  button.toggleAttribute("data-copied", true);
  announce("Copied");
  setTimeout(() => {
    button.toggleAttribute("data-copied", false);
    announce("");
  }, COPIED_FOR);
}

let searching = new AbortController();

/**
 * Swaps in the list for what the filters now say, and keeps the address in step.
 * @param {HTMLElement} control
 * @param {number} pause
 */
async function search(control, pause) {
  const form = control.closest("form");
  const shown = document.getElementById("results");
  if (!form || !shown) return;
  const address = new URL(form.action);
  for (const [name, value] of new FormData(form)) {
    if (value) address.searchParams.set(name, String(value));
  }
  searching.abort();
  const { signal } = (searching = new AbortController());
  shown.ariaBusy = "true";
  try {
    await new Promise((resolve) => setTimeout(resolve, pause));
    const page = await (await fetch(address, { signal })).text();
    const found = new DOMParser().parseFromString(page, "text/html").getElementById("results");
    if (!found) throw new Error("the reply is some other page");
    shown.replaceWith(found);
    history.replaceState(null, "", address);
    announce(found.dataset.summary ?? "");
  } catch {
    // The page itself will say what is wrong, or ask for a sign-in.
    if (!signal.aborted) location.assign(address);
  }
}

/**
 * Says why sending a file brought no outcome, and what to do about it.
 * @param {HTMLFormElement} form
 */
async function explainFailure(form) {
  const alert = Object.assign(document.createElement("p"), { className: "alert", role: "alert" });
  const text = alert.appendChild(document.createElement("span"));
  const chooser = /** @type {HTMLInputElement} */ (form.querySelector("[type=file]"));
  // A browser refuses to read a file that was saved again after it was chosen.
  const isReadable = await chooser.files?.[0]?.slice(0, 1).arrayBuffer().then(() => true, () => false);
  const probe = await fetch(form.action).catch(() => undefined);
  if (probe?.redirected) {
    const link = Object.assign(document.createElement("a"), { href: probe.url, target: "_blank", text: "Sign in again" });
    text.append("Your sign-in has ended. ", link, " in a new tab, and then send the file from here.");
  } else if (!isReadable) {
    chooser.value = "";
    text.append("The file has changed since you chose it. Choose it again.");
  } else {
    text.append("No answer came. Send the file again: no link is added twice.");
  }
  return alert;
}

/**
 * Loading the reply as a page would forget the chosen file, which the next step needs.
 * @param {HTMLElement} form
 * @param {Event} event
 */
async function sendKeepingFile(form, event) {
  if (!(form instanceof HTMLFormElement && event instanceof SubmitEvent)) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const body = new FormData(form, event.submitter);
  const page = await fetch(form.action, { method: "POST", body }).then((reply) => reply.text(), () => "");
  const parsed = new DOMParser().parseFromString(page, "text/html");
  const shown = document.getElementById("outcome");
  const outcome = parsed.getElementById("outcome")?.childNodes ?? [await explainFailure(form)];
  shown?.replaceChildren(...outcome);
  if (parsed.querySelector("#how-to-read[open]")) document.getElementById("how-to-read")?.toggleAttribute("open", true);
  form.ariaBusy = null;
  shown?.focus();
}

/** @param {HTMLElement} box */
function tick(box) {
  const form = box.closest("form");
  const all = form?.querySelector("[data-tick-all]");
  if (!form || !(all instanceof HTMLInputElement)) return;
  const boxes = [...form.querySelectorAll("input")].filter(({ name }) => name === "link");
  if (box === all) boxes.forEach((one) => (one.checked = all.checked));
  const count = boxes.filter(({ checked }) => checked).length;
  all.checked = count === boxes.length;
  all.indeterminate = count > 0 && !all.checked;
  all.nextElementSibling?.replaceChildren(count ? `${count} selected` : "Select all");
}

/** @param {Element} rule */
function clear(rule) {
  for (const field of [...rule.querySelectorAll("input"), ...rule.querySelectorAll("select")]) field.value = "";
  rule.querySelector("select")?.focus();
}

function addRule() {
  const last = document.querySelector(".rules li:last-child");
  last?.after(last.cloneNode(true));
  if (last?.nextElementSibling) clear(last.nextElementSibling);
}

/** @param {HTMLElement} button */
function removeRule(button) {
  const rule = button.closest("li");
  const neighbour = rule?.nextElementSibling ?? rule?.previousElementSibling;
  if (neighbour) {
    rule?.remove();
    neighbour.querySelector("select")?.focus();
  } else if (rule) {
    clear(rule);
  }
}

function nameCountries() {
  const names = new Intl.DisplayNames("en", { type: "region" });
  for (const cell of document.querySelectorAll("[data-country]")) {
    cell.textContent = names.of(cell.textContent) ?? cell.textContent;
  }
}

/** The server draws the charts, and only the browser knows the time zone. */
async function reportZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const { root, zone: known } = document.body.dataset;
  if (zone === known) return;
  const { status } = await fetch(`${root}/zone`, { method: "POST", body: new URLSearchParams({ zone }), keepalive: true });
  if (status === 205 && document.querySelector("[data-follows-zone]")) location.reload();
}

/** @param {Event} event */
function closeMenu(event) {
  const menu = document.querySelector(".menu[open]");
  const isInside = event.composedPath().some((target) => target === menu);
  if (event instanceof KeyboardEvent ? event.key === "Escape" : !isInside) menu?.removeAttribute("open");
}

/**
 * A page that comes back from the browser's memory gets new tokens, so that its forms can act afresh.
 * @param {PageTransitionEvent} event
 */
function renewTokens({ persisted }) {
  for (const field of persisted ? document.querySelectorAll("input") : []) {
    if (field.name === "once") field.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  }
}

on("click", "[data-copy]", copy);
on("click", "[data-add-rule]", addRule);
on("click", "[data-remove-rule]", removeRule);
on("click", "[data-bookmarklet]", (_, event) => event.preventDefault());
on("change", ".listing [type=checkbox]", tick);
on("input", "[data-live] [type=search]", (box) => search(box, TYPING_PAUSE));
on("change", "[data-live] > :is(select, input)", (filter) => search(filter, 0));
on("submit", "[data-live]", (form, event) => {
  event.preventDefault();
  search(form, 0);
});
on("submit", "[data-keeps-file]", sendKeepingFile);
on("change", "[data-sends-itself]", (form) => form.closest("form")?.requestSubmit());
document.addEventListener("click", closeMenu);
document.addEventListener("keydown", closeMenu);
window.addEventListener("pageshow", renewTokens);

/** @type {HTMLElement | null} */ (document.querySelector(".made [data-copy]"))?.focus();
nameCountries();
reportZone();
