"""The kinds of file that a site hands out, by suffix."""

# Stated here because the system's table is often wrong for scripts, above all on Windows.
PAGE_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".wasm": "application/wasm",
}
MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".svg": "image/svg+xml",
    ".ico": "image/x-icon",
    ".wav": "audio/wav",
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".m4a": "audio/mp4",
    ".flac": "audio/flac",
}
MEDIA_SUFFIXES = tuple(MEDIA_TYPES)
PICTURE_SUFFIXES = tuple(end for end, kind in MEDIA_TYPES.items() if kind.startswith("image/"))
TILED_SUFFIXES = (".tmx", ".tmj", ".tsx", ".tsj", ".tx", ".tj")
DATA_SUFFIXES = (".json", ".txt", ".csv", ".tsv", ".toml", ".xml", ".map", *TILED_SUFFIXES)


def is_media(name: str) -> bool:
    return name.lower().endswith(MEDIA_SUFFIXES)


def is_data(name: str) -> bool:
    return name.lower().endswith(DATA_SUFFIXES)
