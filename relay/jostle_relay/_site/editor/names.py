"""Jostle's and pymunk's public names with their docstrings, for the editor to complete.

They are parsed out of the archives that tabs load, so the relay imports neither.
"""

import ast
import functools
import inspect
import json
import re
import zipfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TypedDict

from jostle_relay._site.games.source import parse

_PUBLIC_MODULE = re.compile(r"(jostle|pymunk)/(__init__|[a-z]\w*)\.py")
_SPHINX_ROLE = re.compile(r"(:\w+)+:`~?([^`]+)`")
_LONGEST_DOC = 900


class Name(TypedDict):
    kind: str  # one of CodeMirror's types of completion
    detail: str  # a function's parameters
    gives: str  # the annotation of its value or result
    doc: str


Scope = dict[str, Name]


@functools.lru_cache(maxsize=2)
def names_in(*archives: Path) -> bytes:
    """As JSON: the members of each class and of the two packages, by the name of their owner."""
    scopes: dict[str, Scope] = {}
    bases: dict[str, list[str]] = {}
    defined: dict[str, Scope] = {}
    exported: dict[str, list[str]] = {}
    for package, tree in _modules(archives):
        defined.setdefault(package, {}).update(_members(tree.body))
        for node in tree.body:
            match node:
                case ast.ClassDef(name=name) if not name.startswith("_"):
                    scopes[name] = dict(_members(node.body, in_class=True))
                    bases[name] = [ast.unparse(base) for base in node.bases]
                case ast.Assign(targets=[ast.Name(id="__all__")], value=ast.List() as listed):
                    exported.setdefault(package, []).extend(ast.literal_eval(listed))
    for name, parents in bases.items():
        for parent in parents:
            scopes[name] = scopes.get(parent, {}) | scopes[name]
    for package, names in exported.items():
        scopes[package] = {n: defined[package][n] for n in names if n in defined[package]}
    return json.dumps(scopes).encode()


def _modules(archives: tuple[Path, ...]) -> Iterator[tuple[str, ast.Module]]:
    for path in archives:
        with zipfile.ZipFile(path) as archive:
            for file in archive.namelist():
                if match := _PUBLIC_MODULE.fullmatch(file):
                    yield match[1], parse(archive.read(file))[0]


def _members(body: list[ast.stmt], in_class: bool = False) -> Iterator[tuple[str, Name]]:
    for node, following in pairwise([*body, ast.Pass()]):
        if in_class and isinstance(node, ast.FunctionDef) and node.name == "__init__":
            own = [(name.partition("self."), each) for name, each in _members(node.body)]
            yield from ((name, each) for (_, dot, name), each in own if dot and name[0] != "_")
        elif (member := _member(node, following, in_class)) and not member[0].startswith("_"):
            yield member


def _member(node: ast.stmt, following: ast.stmt, in_class: bool) -> tuple[str, Name] | None:
    match node:
        case ast.ClassDef(name=name, body=body):
            made: list[ast.FunctionDef] = [
                n for n in body if isinstance(n, ast.FunctionDef) and n.name == "__init__"
            ]
            doc = "\n\n".join(
                filter(None, [ast.get_docstring(node), *map(ast.get_docstring, made)])
            )
            return name, _name("class", _parameters(made[-1]) if made else "", name, doc)
        case ast.FunctionDef(name=name, decorator_list=decorators, returns=returns):
            marks = " ".join(map(ast.unparse, decorators))
            gives, doc = ast.unparse(returns) if returns else "", ast.get_docstring(node) or ""
            if "property" in marks:
                return name, _name("property", "", gives, doc)
            if not re.search(r"overload|\.setter", marks):
                return name, _name(
                    "method" if in_class else "function", _parameters(node), gives, doc
                )
        case ast.AnnAssign(target=target, annotation=annotation):
            gives = ast.unparse(annotation)
            return ast.unparse(target), _name("property", "", gives, _string(following))
        case ast.Assign(targets=[ast.Name() | ast.Attribute() as target], value=value):
            given = getattr(value, "keywords", ())
            doc = next((_string(ast.Expr(k.value)) for k in given if k.arg == "doc"), "")
            return ast.unparse(target), _name("property", "", "", doc or _string(following))
    return None


def _name(kind: str, detail: str, gives: str, doc: str) -> Name:
    text = _SPHINX_ROLE.sub(r"`\2`", doc).replace("``", "`")
    if len(text) > _LONGEST_DOC:
        text = text[:_LONGEST_DOC].rpartition("\n\n")[0] or text[:_LONGEST_DOC]
    return {"kind": kind, "detail": detail, "gives": gives, "doc": text}


def _string(node: ast.stmt) -> str:
    match node:
        case ast.Expr(value=ast.Constant(value=str(text))):
            return inspect.cleandoc(text)
    return ""


def _parameters(function: ast.FunctionDef) -> str:
    for parameter in ast.walk(function.args):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None
    return "({})".format(re.sub(r"^(self|cls)\b(, )?(/(, )?)?", "", ast.unparse(function.args)))
