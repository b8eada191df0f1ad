// The editor's page: its buttons, its keys, and files that are dropped on it.
import { element } from "../dom.js";
import { Draft, readSetting, writeSetting } from "./drafts.js";
import { explained, notify, Problem, part } from "./page.js";
import { checkSize, isText, packForDownload, unpack } from "./project.js";
import { copyLink, share, takeKey } from "./sharing.js";
import { draftFor, showStarts } from "./starts.js";
import { Workspace } from "./workspace.js";

const MOST_NAMED = 5;
const DOWNLOAD_MS = 600_000;

/** @param {File} file */
async function read(file) {
  checkSize(file.name, file.size);
  const buffer = await file.arrayBuffer().catch(() => {
    throw new Problem(`"${file.name}" could not be read. If it is a folder, zip it first.`);
  });
  return new Uint8Array(buffer);
}

async function mayLeave() {
  await workspace.draft.settled();
  return !workspace.draft.unsaved || confirm("This draft is not saved. Leave it all the same?");
}

const choose = explained(async (/** @type {string} */ query) => {
  await workspace.draft.settled();
  const draft = await draftFor(new URLSearchParams(query));
  if (!(await mayLeave())) return;
  notify("");
  history.replaceState(null, "", query);
  workspace.show(draft);
  workspace.focus();
});

const openProject = explained(async (/** @type {File} */ file) => {
  const { files, leftOut } = unpack(file.name, await read(file));
  if (!(await mayLeave())) return;
  const more = leftOut.length > MOST_NAMED ? ` and ${leftOut.length - MOST_NAMED} more` : "";
  notify(leftOut.length ? `Left out, as no part of the game: ${leftOut.slice(0, MOST_NAMED).join(", ")}${more}.` : "");
  workspace.show(new Draft(files));
  workspace.focus();
  await workspace.draft.save();
});

/** @param {File[]} files */
async function addFiles(files) {
  const problems = [];
  for (const file of files) {
    try {
      if (/\.zip$/i.test(file.name)) await openProject(file);
      else workspace.add(file.name, await read(file));
    } catch (error) {
      problems.push(/** @type {Error} */ (error).message);
    }
  }
  if (problems.length) notify([...new Set(problems)].slice(0, MOST_NAMED).join(" "));
}

const newFile = explained(() => {
  const typed = prompt("The new file's name", "helper.py")?.trim();
  if (!typed) return;
  const name = typed.includes(".") ? typed : `${typed}.py`;
  if (!isText(name)) throw new Problem(`A new file is Python or data, such as level.py or map.txt, not "${name}".`);
  workspace.add(name, new Uint8Array());
  workspace.focus();
});

function download() {
  const { name, zip } = packForDownload(workspace.draft.files);
  const href = URL.createObjectURL(new Blob([zip], { type: "application/zip" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}

/**
 * The players' frames call these two as well.
 * @param {KeyboardEvent} event
 */
function onKey(event) {
  const command = (event.ctrlKey || event.metaKey) && !event.altKey;
  const inPlayer = event.view !== window;
  if (document.querySelector("dialog[open]")) return;
  if (command && (event.key === "Enter" || event.key === "s")) workspace.run();
  else if (command && event.key === ".") workspace.stop();
  else if (command && event.key === "p") {
    // From the code to each player in turn, and back.
    const next = (inPlayer ? Number(event.view?.name.at(-1)) + 1 : 1) % 3;
    if (next) workspace.players.focus(next);
    else workspace.focus();
  } else return;
  event.preventDefault();
  event.stopPropagation();
}

/** @param {DragEvent} event */
function onDrag(event) {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  event.stopPropagation(); // Or CodeMirror would paste the file's text.
  if (event.type === "drop") addFiles([...event.dataTransfer.files]);
}

/** @type {(button: string, input: string, use: (files: File[]) => void) => void} */
function picker(button, input, use) {
  part(button).onclick = () => part(input).click();
  part(input).onchange = () => {
    const files = [...part(input).files];
    part(input).value = "";
    if (files.length) use(files);
  };
}

await takeKey();
part("live").checked = (await readSetting("live")) ?? true;
const first = await draftFor(new URLSearchParams(location.search)).catch((error) => {
  notify(error.message);
  return draftFor(new URLSearchParams("blank"));
});
const workspace = new Workspace(first, { onKey, onDrag });
workspace.focus();

part("run").onclick = () => workspace.run();
part("stop").onclick = () => workspace.stop();
part("live").onchange = () => writeSetting("live", part("live").checked);
part("open-starts").onclick = () => showStarts(workspace.draft.entry.id, choose);
part("download").onclick = download;
part("open-share").onclick = () => share(workspace.draft);
part("share-copy").onclick = copyLink;
part("new-file").onclick = newFile;
part("notice-close").onclick = () => notify("");
picker("open", "project-file", ([file]) => openProject(file));
picker("add", "added-files", addFiles);
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onpointerdown = ({ target }) => void (target === dialog && dialog.close());
  dialog.querySelector(".close")?.addEventListener("click", () => dialog.close());
}
addEventListener("keydown", onKey, true);
addEventListener("dragover", onDrag, true);
addEventListener("drop", onDrag, true);
addEventListener("hashchange", takeKey);
addEventListener("focus", () => workspace.catchUp());
addEventListener("beforeunload", (event) => workspace.draft.unsaved && event.preventDefault());
document.body.dataset.status = "ready";
