"""What can be learned about a module by parsing it."""

import ast
import functools
import io
import itertools
import re
import sys
import threading
import tokenize
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import decode_source

from jostle_relay._site.runtime import pins

LONGEST_PATH = 200
NOT_UTF8 = "is not UTF-8 text. Save it as UTF-8."
# Parsing takes about 500 bytes of memory for each, here and again in every tab.
MOST_TOKENS = 2_000_000
TOO_LONG = (
    f"is too long to compile: a module may have {MOST_TOKENS:,} names, numbers and signs. "
    "Move its data to a .json file."
)
# Python's own tokenizer needs minutes for one very long line.
TOKEN = re.compile(rb"""("{3}|'{3}|"|')(?:\\.|(?!\1).)*+\1|#[^\n]*|[\w.]+|\S""", re.DOTALL)
# Python 3.11's parser can fail when two threads are in it, and so can the filter for warnings.
_parsing = threading.Lock()


@dataclass(frozen=True, slots=True)
class Outline:
    title: str = ""
    about: str = ""
    imports: tuple[tuple[int, str], ...] = ()  # leading dots, dotted name
    packages: tuple[str, ...] | None = ()  # None if they are computed
    id: object = None  # `...` if it is computed
    label: str = ""  # the title, or the code that computes it
    needs: tuple[str, ...] = ()  # the top-level modules that it imports, whatever happens
    fault: str = ""  # why it could not be read, as a sentence that follows the file's name


def is_module(name: str) -> bool:
    return name.lower().endswith(".py")


@functools.lru_cache(maxsize=256)
def outline(source: bytes) -> Outline:
    """A module that does not parse has a `fault`. It is still served: the tab reports it."""
    tree, fault = parse(source)
    return replace(_outline(tree), fault=fault)


def parse(source: bytes) -> tuple[ast.Module, str]:
    """As much of a module as can be read, and why that is not all."""
    nothing = ast.Module([], [])
    if len(source) > MOST_TOKENS and any(
        itertools.islice(TOKEN.finditer(source), MOST_TOKENS, None)
    ):
        return nothing, TOO_LONG
    try:
        text = decode_source(source)
    except (SyntaxError, UnicodeError):
        return nothing, NOT_UTF8
    try:
        return _parse(text), ""
    except MemoryError:
        return (
            nothing,
            "is too long or too deeply nested to compile. Move its data to a .json file.",
        )
    except (SyntaxError, ValueError, RecursionError) as error:
        return (nothing, NOT_UTF8) if "\0" in text else (_from_tokens(text), _unparsed(error))


def _parse(text: str) -> ast.Module:
    with _parsing, warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _from_tokens(text: str) -> ast.Module:
    """Tabs may run a newer Python than this, so syntax that fails here can be fine there.

    Its strings can still be told apart, and its simple statements, imports among them.
    """
    pieces: list[str] = []
    line: list[str] = []
    with suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.NEWLINE:
                pieces.append(" ".join(line).strip())
                line = []
            elif token.type not in (tokenize.COMMENT, tokenize.NL):
                line.append(token.string)
                pieces += [token.string] * (token.type == tokenize.STRING)
    statements = []
    for piece in pieces:
        with suppress(SyntaxError, ValueError, RecursionError):
            statements += _parse(piece).body
    return ast.Module(statements, [])


def _unparsed(error: Exception) -> str:
    here = sys.version_info[:2]
    fault = f"does not parse: {str(error).replace('<unknown>, ', '')}."
    if here < tuple(map(int, pins.PYTHON.split("."))):
        fault += (
            f" If that is syntax newer than Python {here[0]}.{here[1]}'s, run Jostle on Python "
            f"{pins.PYTHON}, or tabs may lack some files that it uses."
        )
    return fault


def _outline(tree: ast.Module) -> Outline:
    title = label = ""
    id: object = None
    imports: list[tuple[int, str]] = []
    packages: tuple[str, ...] | None = ()
    spellings = _spellings(tree)
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                imports += [(0, alias.name) for alias in names]
            case ast.ImportFrom(module=module, names=names, level=level):
                imports += [(level, f"{module or ''}.{alias.name}".strip(".")) for alias in names]
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_]
                | [ast.JoinedStr(values=[ast.Constant(value=str(name)), *_]), *_],
            ):
                imports.append((0, name.strip(".")))
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if (
                name in spellings and not title
            ):
                given = node.args[:1] + [k.value for k in node.keywords if k.arg == "title"]
                if given and isinstance(value := _defined(given[0], tree), ast.Constant):
                    title = str(value.value)
                label = title or "".join(ast.unparse(_defined(each, tree)) for each in given[:1])
                for keyword in node.keywords:
                    value = _defined(keyword.value, tree)
                    if keyword.arg == "packages":
                        packages = _names(value)
                    elif keyword.arg == "id":
                        id = value.value if isinstance(value, ast.Constant) else ...
    about = " ".join((ast.get_docstring(tree) or "").split("\n\n")[0].split())
    return Outline(title, about, tuple(imports), packages, id, label, _needs(tree))


def _needs(tree: ast.Module) -> tuple[str, ...]:
    """At its top, or in a decorated function, as the game's hooks are."""
    hooks = [
        node for node in tree.body if isinstance(node, ast.FunctionDef) and node.decorator_list
    ]
    nodes = tree.body + [node for hook in hooks for node in hook.body]
    names = [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
    names += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    return tuple(dict.fromkeys(name.partition(".")[0] for name in names))


def _spellings(tree: ast.Module) -> set[str]:
    """What the module may call Jostle's `Game`."""
    imported = [
        each for node in tree.body if isinstance(node, ast.ImportFrom) for each in node.names
    ]
    return {each.asname or "Game" for each in imported if each.name == "Game"} or {"Game"}


def _defined(value: ast.expr, tree: ast.Module) -> ast.expr:
    """For a name, what the top of the module gives it."""
    if isinstance(value, ast.Name):
        for node in tree.body:
            match node:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=given)
                    | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as given)
                ) if name == getattr(value, "id", None):
                    value = given
    return value


def _names(value: ast.expr) -> tuple[str, ...] | None:
    try:
        names = ast.literal_eval(value)
        return (names,) if isinstance(names, str) else tuple(map(str, names))
    except (ValueError, TypeError):
        return None
