"""Responses for files: content types, compression and caching."""

import functools
import hashlib
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response

from jostle_relay._site.kinds import MEDIA_TYPES, PAGE_TYPES
from jostle_relay._site.runtime.packing import ENCODINGS, compress

FOR_EVER = "public, max-age=31536000, immutable"
CHECK_FIRST = "no-cache"
UNCACHED = {"Cache-Control": "no-store"}

_compressed = functools.lru_cache(maxsize=128)(compress)


def content_type(name: str) -> str:
    suffix = Path(name).suffix.lower()
    return PAGE_TYPES.get(suffix) or MEDIA_TYPES.get(suffix) or "application/octet-stream"


def changing(request: Request, name: str, content: bytes, compressed: bool = True) -> Response:
    """A small file that can be edited while the server runs."""
    tag = f'W/"{hashlib.sha256(content).hexdigest()[:20]}"'
    headers = _headers(CHECK_FIRST) | {"ETag": tag}
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    if compressed and (encoding := _encoding(request)):
        content = _compressed(content, encoding)
        headers["Content-Encoding"] = encoding
    return Response(content, headers=headers, media_type=content_type(name))


def immutable(request: Request, path: Path) -> Response:
    """A file whose URL holds its hash, and whose compressed forms lie beside it."""
    headers, media_type = _headers(FOR_EVER), content_type(path.name)
    if encoding := _encoding(request):
        path = path.with_name(path.name + ENCODINGS[encoding])
        headers["Content-Encoding"] = encoding
    return FileResponse(path, headers=headers, media_type=media_type)


def media(request: Request, path: Path) -> Response:
    """An author's image or sound. The sandbox stops a script in an SVG that is opened directly."""
    headers = _headers(CHECK_FIRST) | {"Content-Security-Policy": "sandbox"}
    response = FileResponse(
        path, headers=headers, media_type=content_type(path.name), stat_result=path.stat()
    )
    if (tag := response.headers["etag"]) in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers | {"ETag": tag})
    return response


def _headers(caching: str) -> dict[str, str]:
    return {
        "Cache-Control": caching,
        "Vary": "Accept-Encoding",
        "X-Content-Type-Options": "nosniff",
    }


def _encoding(request: Request) -> str | None:
    accepted = set()
    for item in request.headers.get("accept-encoding", "").lower().replace(" ", "").split(","):
        name, _, weight = item.partition(";q=")
        if not weight or weight.strip("0."):
            accepted.add(name)
    return next((name for name in ENCODINGS if name in accepted), None)
