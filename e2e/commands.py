"""Runs `jostle` commands in the background, and reads what they print."""

import os
import re
import subprocess
import sys
import threading

PATIENCE_SECONDS = 120
JOSTLE = (sys.executable, "-m", "jostle_relay")


class Command:
    def __init__(self, *command, **options):
        self.output = ""
        self._ended = False
        self._news = threading.Condition()
        options.setdefault("env", os.environ | {"PYTHONUNBUFFERED": "1"})
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", **options
        )
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        try:
            self.finish()
        finally:
            self.process.kill()

    def expect(self, pattern):
        """The first match in all that it has printed, once there is one."""
        with self._news:
            self._news.wait_for(
                lambda: self._ended or re.search(pattern, self.output), PATIENCE_SECONDS
            )
        match = re.search(pattern, self.output)
        assert match, f"{pattern!r} was never printed:\n{self.output}"
        return match[0]

    def link(self):
        return self.expect(r"(http|ws)://127\.0\.0\.1:\d+") + "/"

    def finish(self):
        code = self.process.wait(PATIENCE_SECONDS)
        with self._news:
            self._news.wait_for(lambda: self._ended, 5)  # a child may hold the pipe open
        return code

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                with self._news:
                    self.output += line
                    self._news.notify_all()
        with self._news:
            self._ended = True
            self._news.notify_all()
