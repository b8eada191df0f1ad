"""The paths that a game's code builds, found by reading it.

Each is a *template*: text with a hole for every part that only a run would tell. Text counts as a
path if it ends in a known suffix, or reaches a function that opens or lists files. So no title or
key names a folder. Values are followed through variables, containers and the game's own functions,
in no order of time. Whatever cannot be followed is a hole.
"""

import ast
import functools
import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from jostle_relay._site.games.source import LONGEST_PATH, parse
from jostle_relay._site.kinds import is_data, is_media

HOLE = "\0"  # any text within one name
DEEP = "\1"  # any number of folders

# Raising these follows more tangled code, and makes it slower to serve.
MOST_VALUES = 256
MOST_DEPTH = 40
MOST_STEPS = 2000

OPENERS = {"open", "Sprite", "image", "play", "music", "load", "parse"}
READERS = {"open", "read_text", "read_bytes"}
JOINERS = {"join", "joinpath", "Path", "PurePath", "PosixPath", "PurePosixPath"}
SAME_TEXT = {"str", "fspath", "abspath", "normpath", "realpath", "resolve", "absolute", "as_posix"}
SAME_ITEMS = {"sorted", "list", "tuple", "set", "reversed", "keys", "cycle"}
LISTERS = {"listdir", "scandir", "iterdir", "walk", "glob", "iglob", "rglob"}
PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[-+ 0-9.]*[sdi]")
WILDCARD = re.compile(r"[*?]+|\[[^]]+\]")

# How to get from a container to a value: an index or a key, any of them, or a turn of a loop.
Pick = object
ANY, EACH = object(), object()
Picks = tuple[Pick, ...]
UNKNOWN = ast.Constant(None)


@dataclass(frozen=True, slots=True)
class Paths:
    templates: frozenset[str]
    # These end in a hole and reach no file function that is known, as in `ART + name`.
    starts: frozenset[str]
    words: frozenset[str]


@functools.lru_cache(maxsize=64)
def paths_in(modules: tuple[tuple[str, bytes], ...]) -> Paths:
    """Each path is given from the game's folder, and from its module's."""
    nodes = [(name, *each) for name, source in modules for each in _scoped(parse(source)[0])]
    flow = _Flow([(node, scope) for _, node, scope in nodes])
    templates, starts, words = set[str](), set[str](), set[str]()
    for module, node, scope in nodes:
        folders = {"", posixpath.dirname(module)}
        for text, opened in flow.candidates(node, scope):
            if not 0 < len(text := tidy(text)) < LONGEST_PATH:
                continue
            placed = (posixpath.join(folder, text) for folder in folders)
            if opened or is_data(text) or is_media(text):
                templates.update(placed)
            elif text.endswith(HOLE) and text.count(HOLE) == 1:
                starts.update(placed)
            if isinstance(node, ast.Constant):
                words.add(text)
    return Paths(frozenset(templates), frozenset(starts), frozenset(words))


def tidy(path: str) -> str:
    """An unknown start, such as `Path(__file__).parent`, is taken for the game's own folder."""
    path = re.sub(f"{HOLE}+", HOLE, path.replace("\\", "/"))
    path = posixpath.normpath(path) if "/" in path else path
    return path.removeprefix(f"{HOLE}/")


def _scoped(tree: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Every node but numbers, with the name of the function that it is in."""
    waiting = [(tree, "")]
    while waiting:
        node, scope = waiting.pop()
        if isinstance(node, ast.Constant) and not isinstance(node.value, str):
            continue
        if isinstance(node, ast.FunctionDef):
            scope = node.name
        yield node, scope
        waiting += ((child, scope) for child in ast.iter_child_nodes(node))


def _called(call: ast.Call) -> tuple[str, list[ast.expr]]:
    """The function's last name, and what stands before the dot, if anything."""
    if isinstance(call.func, ast.Attribute):
        return call.func.attr, [call.func.value]
    return getattr(call.func, "id", ""), []


def _joined(parts: Iterable[Iterable[str]], between: str = "") -> set[str]:
    choices = itertools.islice(itertools.product(*map(sorted, parts)), MOST_VALUES)
    return {between.join(choice)[:LONGEST_PATH] for choice in choices}


class _Flow:
    """What text each expression may hold. Attributes share the scope ".", and globals ""."""

    def __init__(self, nodes: Sequence[tuple[ast.AST, str]]) -> None:
        self._bound = defaultdict[tuple[str, str], list[tuple[ast.expr, str, Picks]]](list)
        self._following: set[tuple[str, str]] = set()
        self._steps = self._depth = 0
        self._parameters = {
            node.name: [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
            for node, _ in nodes
            if isinstance(node, ast.FunctionDef)
        }
        for node, scope in nodes:
            self._note(node, scope)

    def candidates(self, node: ast.AST, scope: str) -> Iterator[tuple[str, bool]]:
        """The text that a node makes or opens, and whether it is used as a path there."""
        self._steps = 0
        opened: list[ast.expr] = []
        match node:
            case ast.Assign(targets=[ast.Attribute(attr="image")], value=value):
                opened = [value]
            case ast.Call():
                name, owner = _called(node)
                if name in LISTERS:
                    yield from ((text, True) for text in self._listed(node, scope))
                    return
                if name in OPENERS:
                    opened += node.args[:1] or [each.value for each in node.keywords[:1]]
                if name in READERS:
                    opened += owner
        for each in opened:
            yield from ((text, True) for text in self._values(each, scope))
        if isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp | ast.Call):
            self._steps = 0
            yield from ((text, False) for text in self._values(node, scope))

    def _note(self, node: ast.AST, scope: str) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._bind(target, value, scope)
            case (
                ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.NamedExpr(target=target, value=value)
            ):
                self._bind(target, value, scope)
            case ast.AugAssign(target=target, op=op, value=value):
                self._bind(target, ast.BinOp(target, op, value), scope)
            case ast.For(target=target, iter=value) | ast.comprehension(target=target, iter=value):
                self._bind(target, value, scope, (EACH,))
            case ast.Global(names=names):
                for name in names:
                    self._bound["", name].append((ast.Name(name), scope, ()))
            case ast.Return(value=ast.expr() as value):
                self._bound[scope, "return"].append((value, scope, ()))
            case ast.arg(arg=name):
                self._bound[scope, name].append((UNKNOWN, scope, ()))
            case ast.arguments(args=parameters, defaults=defaults):
                for parameter, value in zip(parameters[::-1], defaults[::-1], strict=False):
                    self._bound[scope, parameter.arg].append((value, "", ()))
            case ast.Call(args=arguments, keywords=keywords):
                function, _ = _called(node)
                names = [n for n in self._parameters.get(function, ()) if n not in ("self", "cls")]
                given = [
                    *zip(names, arguments, strict=False),
                    *((k.arg, k.value) for k in keywords),
                ]
                for keyword, value in given:
                    if keyword in names:
                        self._bound[function, keyword].append((value, scope, ()))

    def _bind(self, target: ast.expr, value: ast.expr, scope: str, picks: Picks = ()) -> None:
        match target:
            case ast.Name(id=name):
                self._bound[scope, name].append((value, scope, picks))
            case ast.Attribute(attr=name):
                self._bound[".", name].append((value, scope, picks))
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                for index, part in enumerate(parts):
                    self._bind(part, value, scope, (*picks, index))

    def _values(self, node: ast.expr, scope: str, picks: Picks = ()) -> set[str]:
        self._steps += 1
        if self._steps > MOST_STEPS or self._depth > MOST_DEPTH:
            return {HOLE}
        self._depth += 1
        found = self._evaluate(node, scope, picks)
        self._depth -= 1
        return found or {HOLE}

    def _any_of(self, nodes: Iterable[ast.expr | None], scope: str, picks: Picks) -> set[str]:
        some = itertools.islice(filter(None, nodes), MOST_STEPS)
        return {text for node in some for text in self._values(node, scope, picks)}

    def _follow(self, key: tuple[str, str], picks: Picks) -> set[str]:
        if key in self._following:
            return {HOLE}
        self._following.add(key)
        found: set[str] = set()
        for value, scope, first in self._bound.get(key, [])[:MOST_VALUES]:
            found |= self._values(value, scope, first + picks)
        self._following.remove(key)
        return found

    def _evaluate(self, node: ast.expr, scope: str, picks: Picks) -> set[str]:
        def joined(parts: Iterable[ast.expr], between: str = "") -> set[str]:
            return _joined([self._values(part, scope) for part in parts], between)

        match node:
            case ast.Name(id=name):
                return self._follow((scope if (scope, name) in self._bound else "", name), picks)
            case ast.Attribute(attr=name):
                return {HOLE} | self._follow((".", name), picks) | self._follow(("", name), picks)
            case ast.Subscript(value=value, slice=key):
                pick = key.value if isinstance(key, ast.Constant) else ANY
                return {HOLE} | self._values(value, scope, (pick, *picks))
            case ast.IfExp(body=first, orelse=second) | ast.BoolOp(values=[first, *_, second]):
                return self._any_of([first, second], scope, picks)
            case ast.Call():
                return self._result(node, scope, picks)
            case _ if picks:
                return self._any_of(_items(node, picks[0]), scope, picks[1:]) | {HOLE}
            case ast.Constant(value=str(text)) if HOLE not in text and DEEP not in text:
                return {text[:LONGEST_PATH]}
            case ast.JoinedStr(values=parts):
                return joined(parts)
            case ast.FormattedValue(value=value):
                return self._values(value, scope)
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as op, right=right):
                return joined([left, right], "/" * isinstance(op, ast.Div))
            case ast.BinOp(left=left, op=ast.Mod(), right=right):
                return self._formatted(left, getattr(right, "elts", [right]), scope)
        return set()

    def _result(self, call: ast.Call, scope: str, picks: Picks) -> set[str]:
        name, owner = _called(call)
        if name in self._parameters:
            return self._follow((name, "return"), picks)
        if name in LISTERS:
            return set() if name in ("listdir", "walk") else self._listed(call, scope)
        if name in SAME_TEXT | SAME_ITEMS:
            return self._any_of(call.args[:1] or owner, scope, picks)
        match name, owner, call.args:
            case "choice", _, [items]:
                return self._values(items, scope, (ANY, *picks))
            case "values", [items], []:
                return self._values(items, scope, (ANY, *picks[1:]))
            case "format", [text], given:
                return self._formatted(text, given, scope)
            case "with_suffix", [path], [suffix]:
                return _joined([self._values(path, scope), self._values(suffix, scope)])
            case "join", [ast.Constant(value=str(between))], [ast.List() | ast.Tuple() as parts]:
                return _joined([self._values(part, scope) for part in parts.elts], between)
            case _ if name in JOINERS:
                every = owner * (name == "joinpath") + call.args
                return _joined([self._values(part, scope) for part in every], "/") - {""}
        return set()

    def _formatted(self, text: ast.expr, given: Sequence[ast.expr], scope: str) -> set[str]:
        found: set[str] = set()
        for template in self._values(text, scope):
            first, *rest = PLACEHOLDER.split(template)
            parts = [{first}]
            for value, after in zip([*given, *[UNKNOWN] * len(rest)], rest, strict=False):
                parts += [self._values(value, scope), {after}]
            found |= _joined(parts)
        return found

    def _listed(self, call: ast.Call, scope: str) -> set[str]:
        name, owner = _called(call)
        given = call.args[:1]
        if "glob" not in name:
            folders = self._any_of(given or owner, scope, ())
            return _joined([folders, {DEEP + HOLE if name == "walk" else HOLE}], "/")
        owner = [each.value for each in call.keywords if each.arg == "root_dir"] or owner
        patterns = {
            DEEP * (name == "rglob") + WILDCARD.sub(HOLE, pattern.replace("**/", DEEP))
            for pattern in self._any_of(given, scope, ())
        }
        return _joined([self._any_of(owner, scope, ()) or {HOLE}, patterns], "/")


def _items(container: ast.expr, pick: Pick) -> Sequence[ast.expr | None]:
    match container:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return items[pick : pick + 1] if isinstance(pick, int) else items
        case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item):
            return [item]
        case ast.Dict(keys=keys, values=values):
            if pick is EACH:
                return keys
            pairs = zip(keys, values, strict=True)
            return [value for key, value in pairs if pick in (ANY, getattr(key, "value", ANY))]
    return []
