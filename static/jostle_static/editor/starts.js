// Where a project comes from: a draft, the blank start, an example, or a copy of a shared game.
import { element } from "../dom.js";
import { Draft, deleteDraft, listDrafts, loadDraft } from "./drafts.js";
import { explained, notify, Problem, part, request } from "./page.js";
import { unpack } from "./project.js";

/** @param {string} path */
async function fetchDraft(path) {
  const bytes = new Uint8Array(await (await request(path)).arrayBuffer());
  return new Draft(unpack("project.zip", bytes).files);
}

/**
 * With nothing named, it is the latest draft.
 * @type {(query: URLSearchParams) => Promise<Draft>}
 */
export async function draftFor(query) {
  const [draft, example, copy] = ["draft", "example", "copy"].map((name) => encodeURIComponent(query.get(name) ?? ""));
  if (example) return fetchDraft(`edit/examples/${example}.zip`);
  if (copy) return fetchDraft(`play/${copy}/project.zip?${new URLSearchParams({ room: query.get("room") ?? "" })}`);
  const id = draft || (!query.has("blank") && (await listDrafts())[0]?.id);
  if (!id) return fetchDraft("edit/blank.zip");
  const found = await loadDraft(id).catch(() => null);
  if (found) return found;
  throw new Problem("That draft is not in this browser. To give someone your game, use Share or Download.");
}

/**
 * @param {string} current The open draft's id.
 * @param {(query: string) => void} choose
 */
export async function showStarts(current, choose) {
  /** @type {(query: string, ...content: unknown[]) => HTMLElement} */
  const choice = (query, ...content) => {
    /** @param {MouseEvent} event */
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      part("starts").close();
      choose(query);
    };
    return element("a", { href: query, onclick }, ...content);
  };

  const rows = (await listDrafts()).map(({ id, title, updated, link }) => {
    const when = new Date(updated).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const notes = [id === current && "open now", link && "shared", when].filter(Boolean).join(" · ");
    const remove = explained(async () => {
      if (!confirm(`Delete "${title}" from this browser?${link && " Its link stays, and can never be updated."}`))
        return;
      await deleteDraft(id);
      row.remove();
      part("starts").querySelector("a").focus();
    });
    const row = element(
      "li",
      {},
      choice(`?draft=${id}`, element("bdi", {}, title), element("span", { className: "quiet" }, notes)),
      element("button", { ariaLabel: `Delete ${title}`, disabled: id === current, onclick: remove }, "Delete"),
    );
    return row;
  });
  part("drafts").replaceChildren(...rows);

  const blank = choice("?blank", element("span", { className: "mark", ariaHidden: "true" }, "+"), "Blank game");
  part("examples").replaceChildren(element("li", {}, blank));
  part("starts").showModal();
  try {
    for (const { name, title, about } of await (await request("edit/examples.json")).json()) {
      const cover = element("img", { alt: "", loading: "lazy", src: `edit/examples/${name}/cover` });
      part("examples").append(element("li", { title: about }, choice(`?example=${name}`, cover, title)));
    }
  } catch (error) {
    notify(/** @type {Error} */ (error).message);
  }
}
