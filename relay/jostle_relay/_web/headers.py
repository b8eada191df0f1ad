"""Security headers for every response."""

from collections.abc import Sequence

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# A worker takes its policy from its own script's response, so scripts carry this too.
# Jostle evaluates no text, but Playwright's wait_for_function does in authors' tests, and Safari
# before 16 will not compile WebAssembly without 'unsafe-eval'.
POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval' 'unsafe-eval'; "
    "worker-src 'self'; connect-src 'self' data:; "
    "style-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; "
    "frame-src 'self'; base-uri 'none'; form-action 'self'"
)


class SecurityHeaders:
    """Sites in `origins` may put the page in a frame. A response's own headers are kept."""

    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app = app
        self._headers = {
            "Content-Security-Policy": " ".join([f"{POLICY}; frame-ancestors 'self'", *origins]),
            "X-Content-Type-Options": "nosniff",
            # The page's address holds the room's code, which is all it takes to join.
            "Referrer-Policy": "no-referrer",
            "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, send_with_headers if scope["type"] == "http" else send)
