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

/** The server's own rules. Beside an experiment, other files stay, since only their content would tell what they are.
 * @param {Found[]} found @param {DOMStringMap} rules */
function needed(found, rules) {
  const [hidden, maqao, clutter, data] = ["hidden", "maqao", "clutter", "data"].map((name) => new RegExp(rules[name] ?? ""));
  const visible = found.filter(({ path }) => !hidden.test(path));
  const hasExperiment = visible.some(({ path }) => /\/(lprof_(loops|npsu)\.csv|loops(_index)?\.html)$/.test(path));
  const isWanted = (/** @type {string} */ path) => maqao.test(path) || (!hasExperiment && data.test(path) && !clutter.test(path));
  return visible.filter(({ path }) => !path.includes("/") || isWanted(path));
}

/** @param {HTMLFormElement} form */
function acceptDrops(form) {
  const zone = form.querySelector(".drop");
  const [input, folderInput] = form.querySelectorAll(/** @type {"input"} */ ("input[type=file]"));
  const status = form.querySelector("output");
  if (!zone || !status) return;
  const mostBytes = Number(form.dataset.upload);
  const checkSize = () => {
    const bytes = [...(input.files ?? [])].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(bytes > mostBytes ? `The limit is ${mostBytes >> 20} MiB an upload.` : "");
    input.reportValidity();
  };
  /** @param {Found[]} found */
  const take = async (found) => {
    const transfer = new DataTransfer();
    for (const { path, load } of needed(found, form.dataset)) transfer.items.add(new File([await load()], path));
    input.files = transfer.files;
    const count = transfer.files.length;
    status.value = count ? `Files to send: ${count} of ${found.length}.` : "There is no MAQAO experiment or data file in it.";
    checkSize();
  };
  input.addEventListener("change", checkSize);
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
