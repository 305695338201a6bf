// @ts-check
// Conveniences only: every page works without this file.
"use strict";

for (const form of document.forms) {
  if (form.hasAttribute("data-submit-on-change")) submitOnChange(form);
  if (form.dataset.pick) countTicks(form, form.dataset.pick);
  if (form.dataset.confirm) {
    form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
  }
}
document.querySelectorAll("button").forEach((button) => button.hasAttribute("data-copy") && offerCopy(button));
document.querySelectorAll("details").forEach((row) => row.dataset.key && keepUnfoldedInUrl(row, row.dataset.key));
document.querySelectorAll("[data-live]").forEach(keepLive);

/**
 * A choice by pointer applies at once. Arrow keys also fire "change", so the keyboard uses the button.
 * @param {HTMLFormElement} form
 */
function submitOnChange(form) {
  let byKeyboard = false;
  document.addEventListener("keydown", () => (byKeyboard = true));
  document.addEventListener("pointerdown", () => (byKeyboard = false));
  for (const field of form.elements) {
    if (field.matches("select, [type=checkbox]")) field.addEventListener("change", () => byKeyboard || form.requestSubmit());
  }
}

/** @param {HTMLFormElement} form @param {string} name */
function countTicks(form, name) {
  const inputs = [...form.querySelectorAll("input")];
  const boxes = inputs.filter((input) => input.name === name);
  const all = inputs.find((input) => input.hasAttribute("data-tick-all"));
  const button = form.querySelector("[data-picked]");
  if (!all || !(button instanceof HTMLButtonElement)) return;
  const verb = button.textContent;
  const ticked = () => boxes.filter((box) => box.checked);
  const update = () => {
    const count = ticked().length;
    button.disabled = count === 0;
    button.textContent = count ? `${verb} ${count}` : verb;
    all.checked = count === boxes.length;
  };
  all.hidden = false;
  all.addEventListener("input", () => boxes.forEach((box) => (box.checked = all.checked)));
  form.addEventListener("change", update);
  addEventListener("pageshow", update);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.href = `${form.action}?${name}=${ticked().map((box) => box.value)}`;
  });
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
