"""A newcomer's first try: the link as the terminal prints it, in two tabs."""

import re

import pytest

from jostle.testing.browser import Tab

pytestmark = pytest.mark.jostle("playground")

CRATE = "crate9"


def printed_links(relay):
    return re.findall(r"(?m)^Jostle is serving the examples at (.+)$", relay.log.read_text("utf-8"))


def visit(tabs, link):
    """Unlike `tabs.open`, this adds nothing to the address."""
    tab = Tab(tabs._new_page(phone=False), link)
    tabs._tabs.append(tab)
    tab.page.goto(link)
    tab.wait_until_ready()
    return tab


def throw(thrower, catcher, way):
    """The thrower lets go on one side, and the catcher sees the crate land on the other."""
    me = thrower.me
    thrower.wait_for_rest(CRATE)
    with thrower.dragging(CRATE):
        thrower.point((-4.5 * way, 3.5))
        catcher.wait_for_body(CRATE, lambda c: c.distance((-4.5 * way, 3.5)) < 1 and c.owner == me)
        thrower.point((9 * way, 4.5))
        thrower.wait_for_body(CRATE, lambda crate: crate.x * way > 0)
    catcher.wait_for_body(CRATE, lambda crate: crate.x * way > 0 and crate.y < 2)


def test_two_tabs_on_the_printed_link_throw_a_crate_to_each_other(tabs, relay):
    link = printed_links(relay)[-1]
    assert link.startswith(f"{relay.url}?room=")
    ann, bob = visit(tabs, link), visit(tabs, link)
    players = [ann.me, bob.me]
    for tab in (ann, bob):
        tab.wait_for(lambda world: world.players == players)
    throw(ann, bob, -1)
    throw(bob, ann, 1)
    landed = ann.wait_for_rest(CRATE)

    relay.stop()
    relay.start()
    cat = visit(tabs, link)
    assert printed_links(relay)[-2:] == [link, link]
    cat.wait_for(lambda world: world.players == [*players, world.me] and not world.away)
    assert cat.body(CRATE).distance(landed) < 0.1
