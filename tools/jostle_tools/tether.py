"""A script that runs its arguments as a command, and ends that when its own input closes.

The input closes when the process that started it ends, even by a crash or `kill -9`.
"""

import os
import signal
import subprocess
import sys
import threading


def _end_with_input(child: subprocess.Popen[bytes]) -> None:
    os.read(0, 1)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # the command may be a wrapper round the real one
    child.kill()


if __name__ == "__main__":
    try:
        started = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    except OSError as error:
        sys.exit(f"{sys.argv[1]}: {error.strerror}")
    threading.Thread(target=_end_with_input, args=[started], daemon=True).start()
    sys.exit(started.wait())
