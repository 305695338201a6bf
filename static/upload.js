// @ts-check
// Dropping files and folders on the upload page. Of a folder, only the files that hold figures leave the disk.
"use strict";

/** @typedef {{path: string, load: () => Promise<File>}} Found */

const uploadForm = document.querySelector("form[data-upload]");
if (uploadForm instanceof HTMLFormElement) acceptDrops(uploadForm);

/** @param {FileSystemEntry} entry @returns {Promise<Found[]>} */
async function walk(entry) {
  if (entry.isFile) {
    const file = /** @type {FileSystemFileEntry} */ (entry);
    return [{ path: entry.fullPath.slice(1), load: () => new Promise((give, fail) => file.file(give, fail)) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {Found[][]} */
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((give, fail) => reader.readEntries(give, fail));
    if (!batch.length) return found.flat();
    for (const child of batch) if (!child.name.startsWith(".")) found.push(await walk(child));
  }
}

/** @param {File} file @returns {Found} */
function chosen(file) {
  return { path: file.webkitRelativePath || file.name, load: async () => file };
}

/** As many files as the server would name, of those that it passes over. */
const MOST_NAMES = 5000;

/**
 * By the server's own rules. Of a file that holds no figures only the name is sent, so that the receipt can say that it was passed over.
 * @param {Found[]} found @param {DOMStringMap} rules
 */
async function needed(found, rules) {
  const [hidden, maqao, clutter, data] = ["hidden", "maqao", "clutter", "data"].map((name) => new RegExp(rules[name] ?? ""));
  const files = [];
  const names = [];
  for (const { path, load } of found.filter(({ path }) => !hidden.test(path))) {
    const isWanted = !path.includes("/") || maqao.test(path);
    if (!isWanted && clutter.test(path)) continue;
    const file = isWanted || data.test(path) ? await load() : null;
    if (file && (isWanted || file.size <= Number(rules.largest))) files.push(new File([file], path));
    else names.push(new File([], path));
  }
  return files.length ? [...files, ...names.slice(0, MOST_NAMES)] : [];
}

/** @param {HTMLFormElement} form */
function acceptDrops(form) {
  const zone = form.querySelector(".drop");
  const [input, folderInput] = form.querySelectorAll(/** @type {"input"} */ ("input[type=file]"));
  const status = form.querySelector("output");
  const clear = document.getElementById("clear-files");
  if (!zone || !status || !clear) return;
  const mostBytes = Number(form.dataset.upload);
  const checkSize = () => {
    const bytes = [...(input.files ?? [])].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(bytes > mostBytes ? `The limit is ${mostBytes >> 20} MiB an upload.` : "");
    input.reportValidity();
  };
  /** @type {File[]} */
  let kept = [];
  /** @param {string} note */
  const show = (note) => {
    const transfer = new DataTransfer();
    kept.forEach((file) => transfer.items.add(file));
    input.files = transfer.files;
    const count = kept.filter((file) => file.size > 0).length;
    status.value = `${note}${count ? `Files to send: ${count}.` : ""}`;
    clear.hidden = kept.length === 0;
    checkSize();
  };
  /** Each choice adds to those before it. @param {Found[]} found */
  const take = async (found) => {
    const added = await needed(found, form.dataset);
    const paths = new Map(added.map((file) => [file.name, file.size]));
    kept = [...kept.filter((file) => paths.get(file.name) !== file.size || !file.name.includes("/")), ...added];
    show(added.length || !found.length ? "" : "There is no MAQAO experiment or data file in that. ");
  };
  clear.addEventListener("click", () => {
    kept = [];
    show("");
  });
  input.addEventListener("change", () => take([...(input.files ?? [])].map(chosen)));
  folderInput.parentElement?.removeAttribute("hidden");
  folderInput.addEventListener("change", () => take([...(folderInput.files ?? [])].map(chosen)));
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("over"));
  document.addEventListener("drop", async (event) => {
    zone.classList.remove("over");
    const items = [...(event.dataTransfer?.items ?? [])].filter((item) => item.kind === "file");
    if (!items.length) return;
    event.preventDefault();
    const walks = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? walk(entry) : file ? [chosen(file)] : [];
    });
    await take((await Promise.all(walks)).flat());
  });
}
