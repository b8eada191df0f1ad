"""A signature in the manual is the one in the code.

A call in the first column of a table is a signature, and must be whole. `=...` stands for a default
that is not worth spelling out. A call on `room` or `screen` anywhere else need only be possible.
"""

import ast
import re
from inspect import Parameter, getmembers, isfunction, signature
from pathlib import Path

import pytest

from jostle import Game, Room, Screen, visibility
from jostle.platform import Platform
from jostle.testing import Peer, Sim
from jostle.testing.browser import BodyView, Tab, Tabs
from jostle.tiled import Map

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
# Where the names in each page's tables are looked up.
OWNERS = {
    "api": [Game, Room],
    "drawing": [Screen, Map],
    "sharing": [Platform],
    "testing": [Sim, Peer, Tabs, Tab, BodyView],
    "visibility": [visibility],
}
CALLABLES = {"Game": Game, "Map": Map, "tabs": Tabs.__call__}


def first_cells(page):
    return re.findall(r"^\| (.*?) \|", (DOCS / f"{page}.md").read_text("utf-8"), re.MULTILINE)


def documented(page):
    return re.findall(r"`(?:with )?(\w+)\(([^`]*)\)`", " ".join(first_cells(page)))


def parameters(function):
    return [p for p in signature(function).parameters.values() if p.name != "self"]


def same(text, function):
    """Whether `text` has the function's parameters: their names, order, kinds and defaults."""
    written, real = parameters(eval(f"lambda {text}: None")), parameters(function)

    def kind(parameter):
        return max(parameter.kind, Parameter.POSITIONAL_OR_KEYWORD)  # the manual leaves "/" out

    def agree(ours, theirs):
        elided = ours.default is ... and theirs.default is not Parameter.empty
        named_alike = (ours.name, kind(ours)) == (theirs.name, kind(theirs))
        return named_alike and (elided or ours.default == theirs.default)

    return len(written) == len(real) and all(map(agree, written, real))


@pytest.mark.parametrize(
    "wrong", ["a, b=1, c=2", "a, *, b=1, c=2", "a, b=1", "a, b, *, c=2", "a=..., b=1, *, c=2"]
)
def test_a_wrong_signature_is_noticed(wrong):
    def function(a, b=1, *, c=2): ...

    assert same("a, b=..., *, c=2", function)
    assert not same(wrong, function)


def test_the_tables_give_whole_signatures():
    wrong = []
    for page, owners in OWNERS.items():
        assert documented(page), page
        for name, text in documented(page):
            found = [CALLABLES.get(name), *[getattr(owner, name, None) for owner in owners]]
            functions = list(filter(callable, found))
            if not any(same(text, function) for function in functions):
                real = [str(signature(function)) for function in functions]
                wrong.append(f"{page}.md has {name}({text}), and the code {real}")
    assert not wrong, "\n".join(wrong)


def test_every_method_of_room_and_screen_has_a_signature():
    for page, owner in (("api", Room), ("drawing", Screen)):
        methods = {name for name, _ in getmembers(owner, isfunction) if not name.startswith("_")}
        assert methods - {name for name, _ in documented(page)} == set(), page


def test_the_reference_gives_each_hook_the_arguments_that_its_docstring_does():
    rows = re.findall(r"^\| `(\w+)(.*?) \| (`\(.*?`) \|", (DOCS / "api.md").read_text(), re.M)
    assert len(rows) > 10
    for first, others, arguments in rows:
        for name in [first, *re.findall(r"`(\w+)`", others)]:
            assert getattr(Game, name).__doc__.startswith(arguments), name


def test_calls_in_running_text_are_possible():
    owners = {"room": Room, "screen": Screen}
    for page in PAGES:
        for owner, text in re.findall(r"`(room|screen)\.(\w+\([^`]*\))`", page.read_text("utf-8")):
            call = ast.parse(text, mode="eval").body
            while not isinstance(getattr(call, "func", None), ast.Name):  # a.b(...).c(...)
                call = getattr(call, "func", None) or call.value
            keywords = {keyword.arg: None for keyword in call.keywords if keyword.arg}
            method = signature(getattr(owners[owner], call.func.id))
            try:
                method.bind_partial(None, *call.args, **keywords)
            except TypeError as error:
                pytest.fail(f"{page.name} has {owner}.{text}: {error}")
