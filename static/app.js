// @ts-check
// Conveniences only: every page works without this file.
"use strict";

const TICKS = "ticked for";
let byKeyboard = false;
document.addEventListener("keydown", () => (byKeyboard = true));
document.addEventListener("pointerdown", () => (byKeyboard = false));

for (const form of document.forms) {
  if (form.hasAttribute("data-submit-on-change")) submitOnChange(form);
  if (form.dataset.pick) countTicks(form, form.dataset.pick);
  if (form.dataset.confirm) {
    form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
  }
  if (form.hasAttribute("data-ends-ticks")) form.addEventListener("submit", (event) => event.defaultPrevented || forgetTicks());
  if (form.hasAttribute("data-suggests-kernel")) withdrawSuggestion(form);
}
for (const select of document.querySelectorAll("select")) {
  const button = document.getElementById(select.dataset.presses ?? "");
  if (button) select.addEventListener("change", () => byKeyboard || button.click());
}
document.querySelectorAll("button").forEach((button) => button.hasAttribute("data-copy") && offerCopy(button));
document.querySelectorAll("details").forEach((row) => row.dataset.key && keepUnfoldedInUrl(row, row.dataset.key));
document.querySelectorAll("[data-live]").forEach(keepLive);

/**
 * A choice by pointer applies at once. Arrow keys also fire "change", so the keyboard uses the button.
 * @param {HTMLFormElement} form
 */
function submitOnChange(form) {
  for (const field of form.elements) {
    if (field.matches("select, [type=checkbox]")) field.addEventListener("change", () => byKeyboard || form.requestSubmit());
  }
}

/**
 * Ticks outlast filtering and paging, for as long as the tab is open.
 * @param {HTMLFormElement} form @param {string} name
 */
function countTicks(form, name) {
  const inputs = [...form.querySelectorAll("input")];
  const boxes = inputs.filter((input) => input.name === name);
  const all = inputs.find((input) => input.hasAttribute("data-tick-all"));
  const buttons = [...form.querySelectorAll("button")];
  const [first, untick] = ["data-picked", "data-untick"].map((mark) => buttons.find((it) => it.hasAttribute(mark)));
  if (!all || !first || !untick) return;
  const verb = first.textContent;
  const key = `${TICKS} ${form.action}`;
  const ticked = () => (sessionStorage.getItem(key) ?? "").split(",").filter(Boolean);
  const show = () => {
    const ids = ticked();
    for (const box of boxes) box.checked = ids.includes(box.value);
    const elsewhere = ids.length - boxes.filter((box) => box.checked).length;
    for (const button of buttons) button.disabled = ids.length === 0;
    first.textContent = ids.length ? `${verb} ${ids.length}` : verb;
    untick.hidden = ids.length === 0;
    untick.textContent = elsewhere ? `Untick all (${elsewhere} not on this page)` : "Untick all";
    all.checked = boxes.every((box) => box.checked);
  };
  /** @param {string[]} ids */
  const keep = (ids) => {
    sessionStorage.setItem(key, ids.join(","));
    show();
  };
  all.hidden = false;
  all.addEventListener("input", () => boxes.forEach((box) => (box.checked = all.checked)));
  form.addEventListener("change", () => {
    const elsewhere = ticked().filter((id) => !boxes.some((box) => box.value === id));
    keep([...elsewhere, ...boxes.filter((box) => box.checked).map((box) => box.value)]);
  });
  untick.addEventListener("click", () => keep([]));
  addEventListener("pageshow", show);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const pressed = event.submitter ?? first;
    const own = pressed.hasAttribute("name") ? `&${pressed.getAttribute("name")}=${pressed.getAttribute("value")}` : "";
    location.href = `${pressed.getAttribute("formaction") ?? form.action}?${name}=${ticked()}${own}`;
  });
}

function forgetTicks() {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(TICKS)) sessionStorage.removeItem(key);
}

/**
 * A kernel that was only suggested gives way to a workload.
 * @param {HTMLFormElement} form
 */
function withdrawSuggestion(form) {
  const boxes = [...form.querySelectorAll("input")];
  const suggested = new Set(boxes.filter((box) => box.name === "kernels" && box.checked));
  for (const box of boxes) {
    box.addEventListener("change", () => {
      suggested.delete(box);
      if (box.name === "workloads" && box.checked) suggested.forEach((kernel) => (kernel.checked = false));
    });
  }
}

/** @param {HTMLButtonElement} button */
function offerCopy(button) {
  // Browsers offer the clipboard on HTTPS and localhost only.
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling?.textContent ?? "");
    button.textContent = "Copied";
  });
}

/** @param {HTMLDetailsElement} row @param {string} key */
function keepUnfoldedInUrl(row, key) {
  row.addEventListener("toggle", () => {
    const query = new URLSearchParams(location.search);
    if (row.open === query.has("open", key)) return;
    if (row.open) query.append("open", key);
    else query.delete("open", key);
    history.replaceState(null, "", `?${query.toString().replaceAll("%2C", ",").replaceAll("%3A", ":")}`);
  });
}

/**
 * Redraws a running job, and loads the page afresh once it has ended.
 * @param {Element} part
 */
async function keepLive(part) {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 1000));
    const answer = await fetch(location.href).catch(() => null);
    if (!answer || answer.status >= 500) continue;
    if (answer.redirected) return location.replace(answer.url);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(part.id);
    if (!fresh?.hasAttribute("data-live")) return location.reload();
    const isInUse = part.contains(document.activeElement) || getSelection()?.isCollapsed === false;
    if (!isInUse) part.replaceChildren(...fresh.childNodes);
  }
}
