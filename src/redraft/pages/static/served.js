// Keys, decisions and live progress. What is typed stays in this browser until the server says that it is stored.
const one = (selector) => document.querySelector(selector);
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const OTHER_KEYS = { j: "n", k: "p", e: "c", arrowright: "n", arrowleft: "p" };
const SLOWEST_REFRESH = 3000;

async function request(url, options) {
  try {
    const response = await fetch(url, options);
    one("#offline").hidden = true;
    return response;
  } catch {
    one("#offline").hidden = false;
    return null;
  }
}

// Shows the page as it is now. An item does this only while it is busy, so no draft changes under a reviewer's eyes.
let shownPage = "";
async function refresh() {
  const response = await request(location.href);
  const text = response?.ok && (await response.text());
  if (!text || text === shownPage) return;
  shownPage = text;
  const page = new DOMParser().parseFromString(text, "text/html");
  const focused = document.activeElement?.getAttribute("href");
  for (const part of ["header", "main"]) one(part).replaceWith(page.querySelector(part));
  if (focused) one(`main [href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  restoreTyping();
}

let isRefreshing = false;
async function keepRefreshing() {
  if (isRefreshing) return;
  isRefreshing = true;
  for (let turn = 1, live; (live = one("[data-refresh]")); turn += 0.3) {
    await pause(Math.min(live.dataset.refresh * turn, SLOWEST_REFRESH));
    if (!document.hidden) await refresh();
  }
  isRefreshing = false;
}

async function followProgress(line) {
  for (;;) {
    await pause(1000);
    const response = document.hidden ? null : await request(line.dataset.url);
    if (!response?.ok) continue;
    const now = await response.json();
    line.textContent = now.text;
    if (now.version !== line.dataset.version) return location.reload();
  }
}

const storageKey = (box) => JSON.stringify([one("#item").dataset.id, box.form.id, box.dataset.field]);
const boxesOf = (form) => [...form.querySelectorAll("textarea")];
const isChanged = (box) => box.value !== box.defaultValue;
const forgetTyping = (form) => boxesOf(form).forEach((box) => localStorage.removeItem(storageKey(box)));

function restoreTyping() {
  for (const box of document.querySelectorAll("#item textarea")) {
    const typed = localStorage.getItem(storageKey(box));
    if (typed === null || typed === box.defaultValue) continue;
    box.value = typed;
    box.form.hidden = false;
  }
}

function refuse(reason) {
  one("#refusal").textContent = reason;
  one("#refusal").hidden = false;
}

async function send(action, form) {
  const item = one("#item");
  if (item.ariaBusy === "true") return;
  const unsent = [...item.querySelectorAll("textarea")].some((box) => box.form !== form && isChanged(box));
  if (action === "accept" && unsent) return refuse("You have typed something that is not saved. Save it or discard it first.");
  const decision = { action, round: Number(item.dataset.round), exit: item.dataset.exit, fields: {} };
  for (const box of form ? boxesOf(form) : []) {
    if (box.dataset.field === undefined) decision.text = box.value;
    else if (isChanged(box)) decision.fields[box.dataset.field] = box.value;
  }
  item.ariaBusy = "true";
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(decision) };
  const response = await request(location.href, options);
  if (response?.ok && form) forgetTyping(form);
  if (response?.ok && action === "accept") return location.assign(item.dataset.next);
  const answer = await response?.json().catch(() => null);
  shownPage = "";
  if (response) await refresh();
  item.ariaBusy = "false";
  if (!response?.ok) refuse(`Not saved. ${answer?.error ?? "The server did not answer, so try again in a moment."}`);
  keepRefreshing();
}

function show(form) {
  form.hidden = false;
  form.querySelector("textarea").focus({ preventScroll: true });
  form.scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", ({ target }) => {
  const { send: action, open } = target.closest("button")?.dataset ?? {};
  if (action) send(action);
  if (open) show(document.getElementById(open));
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target.id, event.target);
});
document.addEventListener("reset", ({ target: form }) => {
  forgetTyping(form);
  form.hidden = one("#refusal").hidden = true;
});
document.addEventListener("input", ({ target }) => {
  if (target.matches("#item textarea")) localStorage.setItem(storageKey(target), target.value);
});
document.addEventListener("keydown", (event) => {
  const { target } = event;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (target.matches("textarea, input")) {
    if (event.key === "Enter" && hasModifier) target.form?.requestSubmit();
    if (event.key === "Escape") target.blur();
    return;
  }
  // A key that is held down would accept drafts unseen.
  if (hasModifier || event.repeat || (event.key === "Enter" && target.matches("a, button, summary"))) return;
  const key = event.key.toLowerCase();
  const control = one(`[data-key="${CSS.escape(OTHER_KEYS[key] ?? key)}" i]`);
  if (!control) return;
  event.preventDefault();
  control.click();
});
// Back may show a page from the browser's memory, with a decision that has been made since.
addEventListener("pageshow", (event) => event.persisted && location.reload());

restoreTyping();
keepRefreshing();
if (one("#progress[data-running]")) followProgress(one("#progress"));
