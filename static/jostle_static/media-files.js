// Lets Python open a game's pictures and sounds. Each is fetched when Python first looks at it.

const IO_ERROR = 29; // Emscripten's EIO

/**
 * @param {any} FS Emscripten's file system.
 * @param {{media?: string[], assets: string}} game Its entry in site.json.
 * @param {string} base
 */
export function mountMedia(FS, { media = [], assets }, base) {
  for (const name of media) {
    const path = `/game/${name}`;
    FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    FS.writeFile(path, "");
    const { node } = FS.lookupPath(path);
    const operations = node.node_ops;
    const fill = () => {
      const bytes = download(new URL(assets + name.split("/").map(encodeURIComponent).join("/"), base));
      if (!bytes) throw new FS.ErrnoError(IO_ERROR);
      node.node_ops = operations;
      FS.writeFile(path, bytes);
    };
    // Python asks for the size of every file that it opens, before it reads.
    node.node_ops = {
      ...operations,
      getattr() {
        fill();
        return operations.getattr(node);
      },
    };
  }
}

/**
 * Python cannot wait for a promise in the middle of `open`.
 * @param {URL} url
 */
function download(url) {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  try {
    request.send();
  } catch {
    return null;
  }
  return request.status === 200 ? new Uint8Array(request.response) : null;
}
