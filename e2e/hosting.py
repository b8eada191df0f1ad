"""Real nginx and Redis on loopback, and a player who speaks the protocol by hand."""

import itertools
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from jostle._protocol import messages
from jostle._protocol.changes import BODY, Set
from jostle._protocol.level import Level, Listing, Terms
from jostle._protocol.records import MOTION
from jostle._protocol.wire import bundle, encode, read_downward

PATIENCE_SECONDS = 60
SHIPPED_NGINX = Path(__file__).parents[1] / "deploy/nginx.conf"
LEVEL = Level(0.001, 0, (Listing("note", 0, bytes(MOTION.size), Terms()),), False, 32, 0)


def until(condition):
    __tracebackhide__ = True
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _serving(name, arguments, port, log):
    program = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    assert program, f"{name} is not installed. scripts/test installs it."

    def listening():
        assert child.poll() is None, log.read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with (
        log.open("ab") as out,
        subprocess.Popen([program, *arguments], stdout=out, stderr=out) as child,
    ):
        try:
            until(listening)
            yield child
        finally:
            child.kill()


def redis_server(folder, port):
    """It keeps nothing on disk, and its password is "sesame"."""
    arguments = f"--bind 127.0.0.1 --port {port} --requirepass sesame --save".split()
    return _serving("redis-server", [*arguments, "", "--dir", folder], port, folder / "redis.log")


@contextmanager
def nginx(folder, relays, idle_seconds=30):
    """Runs the shipped configuration with this test's ports and certificate. Yields its port."""
    port, certificate, key = free_port(), folder / "certificate.pem", folder / "key.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", *request, "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)

    site = SHIPPED_NGINX.read_text()
    ours = "".join(f"server 127.0.0.1:{relay.port} max_fails=0;" for relay in relays)
    for shipped, used in {
        "server 127.0.0.1:8000 max_fails=0;": ours,
        "listen 80;": f"listen 127.0.0.1:{free_port()};",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/letsencrypt/live/games.example.org/fullchain.pem": str(certificate),
        "/etc/letsencrypt/live/games.example.org/privkey.pem": str(key),
        "proxy_read_timeout 30s": f"proxy_read_timeout {idle_seconds}s",
    }.items():
        assert site.count(shipped) == 1, shipped
        site = site.replace(shipped, used)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
        f"http {{ access_log off; {scratch}\n{site}}}"
    )
    arguments = ["-e", "stderr", "-p", folder, "-c", "nginx.conf"]
    with _serving("nginx", arguments, port, folder / "nginx.log"):
        yield port


class Writer:
    """A player in a room with one body, whose data is the room's memory."""

    def __init__(self, stack, url, resume="", **options):
        self.socket = stack.enter_context(connect(url, proxy=None, max_queue=None, **options))
        with suppress(ConnectionClosed):  # a refusal may come before the hello
            self.send(messages.Hello(messages.VERSION, "hosting", LEVEL, resume=resume))
        self.welcome = self.expect(messages.Welcome, messages.Refused)
        self.serials = itertools.count(getattr(self.welcome, "done", 0) + 1)

    @classmethod
    def when_admitted(cls, *arguments, **options):
        return until(lambda: cls.unless_turned_away(*arguments, **options))

    @classmethod
    def unless_turned_away(cls, *arguments, **options):
        try:
            return cls(*arguments, **options)
        except InvalidStatus as error:
            if error.response.status_code != 503:
                raise
        except ConnectionClosed:
            pass

    @property
    def found(self):
        return next((change.value for change in self.welcome.bodies[0].changes), b"")

    def send(self, *batch):
        self.socket.send(bundle([encode(message) for message in batch]))

    def expect(self, *kinds):
        while True:
            for message in read_downward(self.socket.recv(PATIENCE_SECONDS)):
                if isinstance(message, kinds):
                    return message

    def do(self, action):
        """Whether the relay acknowledged it, and did not hang up."""
        serial = next(self.serials)
        try:
            self.send(messages.Do(serial, 0, 0, action), messages.Ping(0))
            while self.expect(messages.Pong, messages.Welcome).done < serial:
                pass
        except ConnectionClosed:
            return False
        return True

    def write(self, data):
        return self.do(Set((BODY, 0, 0), "=note", data))
