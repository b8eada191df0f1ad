"""A cloudflared quick tunnel: an https address on the internet that leads to a local port."""

import os
import re
import shutil
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable

from jostle_tools import tether
from jostle_tools.errors import ToolError

PATIENCE_SECONDS = 30.0
# Its complaints name the service's own address, which starts with "api.".
_ADDRESS = re.compile(r"https://(?!api\.)([a-z0-9-]+\.trycloudflare\.com)\b")
_CONNECTED = re.compile(r"Registered tunnel connection|Connection \S+ registered")
_LINES_QUOTED = 4
_INSTALLERS = {
    "darwin": "run `brew install cloudflared`",
    "win32": "run `winget install Cloudflare.cloudflared` and open a new terminal",
}
_DOWNLOADS = "get it from https://github.com/cloudflare/cloudflared/releases"


class Tunnel:
    """Raises `ToolError` if cloudflared is not installed."""

    def __init__(self) -> None:
        if not (program := shutil.which("cloudflared")):
            how = _INSTALLERS.get(sys.platform, _DOWNLOADS)
            raise ToolError(
                f"--share needs Cloudflare's program cloudflared, which is free and needs no "
                f"account. To install it, {how}. Then try again."
            )
        self._program = program
        self._process: subprocess.Popen[str] | None = None
        self._said = deque[str](maxlen=_LINES_QUOTED)

    def open(self, to: str, named: Callable[[str], None], trouble: Callable[[str], None]) -> None:
        """Another thread calls `named` with its host's name, and `trouble` with what went wrong."""
        # A user's own configuration would keep a quick tunnel from working.
        command = [self._program, "tunnel", "--no-autoupdate", "--config", os.devnull, "--url", to]
        # In a group of its own, so that Ctrl+C reaches the relay alone, which then ends it.
        self._process = process = subprocess.Popen(
            [sys.executable, "-I", tether.__file__, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        threading.Thread(target=self._follow, args=[process, named, trouble], daemon=True).start()

    def close(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()
            process.wait()

    def _follow(
        self,
        process: subprocess.Popen[str],
        named: Callable[[str], None],
        trouble: Callable[[str], None],
    ) -> None:
        def report(what: str) -> None:
            if self._process:
                trouble("\n  ".join([f"{what} cloudflared's last words:", *self._said.copy()]))

        late = "The tunnel has not connected yet. It needs to reach the internet on port 7844."
        timer = threading.Timer(PATIENCE_SECONDS, report, [late])
        timer.daemon = True
        timer.start()
        host = ""
        for line in process.stdout or ():
            self._said.append(line.strip()[:300])
            if not host and (match := _ADDRESS.search(line)):
                named(host := match[1])
            if _CONNECTED.search(line):
                timer.cancel()
        timer.cancel()
        what = "has ended, and its link no longer works" if host else "could not be opened"
        report(f"The tunnel {what}. The local link still does. Start again for a new tunnel.")
