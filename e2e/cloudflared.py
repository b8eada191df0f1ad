"""Stands in for cloudflared: it prints what that does, and is a proxy on loopback.

As Cloudflare does, it passes on the tunnel's name as Host and appends to X-Forwarded-For. The
header `Visitor` says which address to append. STAND_IN names a file for its port and process.
"""

import asyncio
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

NAME = "some-random-words.trycloudflare.com"


def say(text):
    print(f"2026-01-01T00:00:00Z {text}", file=sys.stderr, flush=True)


async def carry(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    writer.close()


async def forward(reader, writer):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
    chain = [headers.get("x-forwarded-for"), headers.pop("visitor", "203.0.113.1")]
    headers |= {"host": NAME, "x-forwarded-for": ",".join(filter(None, chain))}
    headers |= {"origin": f"https://{NAME}"} if "origin" in headers else {}
    headers |= {} if "upgrade" in headers else {"connection": "close"}
    host, port = re.fullmatch(r"http://(.+):(\d+)", sys.argv[sys.argv.index("--url") + 1]).groups()
    answer, ask = await asyncio.open_connection(host, port)
    ask.write("\r\n".join([first, *(f"{n}: {v}" for n, v in headers.items()), "", ""]).encode())
    await asyncio.gather(carry(reader, ask), carry(answer, writer))


async def main():
    say("INF Requesting new quick Tunnel on trycloudflare.com...")
    if "STAND_IN" not in os.environ:
        sys.exit('failed to request quick Tunnel: Post "https://api.trycloudflare.com/tunnel": EOF')
    server = await asyncio.start_server(forward, "127.0.0.1", 0)
    Path(os.environ["STAND_IN"]).write_text(f"{server.sockets[0].getsockname()[1]} {os.getpid()}")
    say("INF |  Your quick Tunnel has been created! Visit it at:  |")
    say(f"INF |  https://{NAME}  |")
    say("INF Registered tunnel connection connIndex=0")
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
