"""Real clients and sockets at 200 kbit/s, behind a proxy that buffers 2 MB. -s prints the lag."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from games.spinners.game import game
from hosting import PATIENCE_SECONDS

from jostle_tools.bots import Bot

pytestmark = pytest.mark.jostle("playground")


class Idler(Bot):
    def _whim(self):
        """A key would stop the balls."""


async def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        await asyncio.sleep(0.02)


def lag(one, other):
    name = one.room.me.avatar
    return one.room.pose(name)[0].x - other.room.pose(name)[0].x


async def play(relay, cable, whose):
    thin, wide, stop, tasks = Idler(game, "thin"), Idler(game, "wide"), asyncio.Event(), []
    for bot in (thin, wide) if whose == "owner" else (wide, thin):
        url = f"ws{(cable if bot is thin else relay).url[4:]}ws/{whose}"
        tasks.append(asyncio.create_task(bot.play(url, True, stop)))
        await until(bot.joined.is_set)
    await until(lambda: min(thin.steps, wide.steps) > 90)
    cable.bits_per_second, start, lags = 200_000, thin.steps, []

    def has_adapted():
        lags.append(max(lag(thin, wide), lag(wide, thin)))
        known = wide.room.players[thin.room.me.id]._poor and wide.room.owns("b0")
        return known and thin.steps > start + 300 and lags[-1] < 0.5

    await until(has_adapted)
    print(f"A thin {whose}: avatars were at worst {max(lags):.2f} s late.")
    assert max(lags) < 3  # Unchecked, the queue would be ten seconds long by now.

    balls = [f"b{n}" for n in range(300)]
    for name in balls:
        wide.room.bodies[name].angular_velocity = 0
    await until(
        lambda: all(abs(thin.room.pose(n)[1] - wide.room.pose(n)[1]) < 0.002 for n in balls)
    )
    stop.set()
    await asyncio.gather(*tasks)


@pytest.mark.parametrize("whose", ["owner", pytest.param("watcher", marks=pytest.mark.thorough)])
def test_a_thin_line_is_known_as_poor_and_queues_nothing_for_long(relay, cable, whose):
    with ThreadPoolExecutor(1) as pool:  # Playwright may have a loop running in this thread.
        pool.submit(asyncio.run, play(relay, cable, whose)).result()
