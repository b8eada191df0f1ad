"""An error as its author should see it."""

import json
import traceback
from pathlib import Path

from jostle._authoring.watchdog import EndlessLoopError
from jostle._loading import GameLoadError


def describe_error(error: BaseException, folder: Path) -> dict[str, str]:
    """A summary, the author's own file and line, and a traceback that starts in their code."""
    if isinstance(error, GameLoadError):
        return {"summary": str(error), "where": "", "traceback": ""}

    def authors(filename: str | None) -> bool:
        # On an author's machine, the folder often holds a virtual environment too.
        path = Path(filename or "")
        return path.is_relative_to(folder) and "site-packages" not in path.parts

    if isinstance(error.__context__, EndlessLoopError):
        error.__context__ = None  # One that came inside a `with` can stay current for good.
    report = traceback.TracebackException.from_exception(error)
    places = [(frame.filename, frame.lineno) for frame in report.stack]
    first = next((i for i, (filename, _) in enumerate(places) if authors(filename)), None)
    for cause in (error, error.__cause__):
        if isinstance(cause, SyntaxError) and cause.filename:
            places.append((cause.filename, cause.lineno))
    own = [(filename, line) for filename, line in places if authors(filename)]
    if own:
        del report.stack[:first]  # all of it, for a syntax error in the main file
    message = error.msg if isinstance(error, SyntaxError) else None  # less its file and line
    summary = f"{type(error).__name__}: {message or error}"
    if isinstance(error, json.JSONDecodeError):
        own += [(str(file), error.lineno) for file in _holding(error.doc, folder)[:1]]
    if isinstance(error, FileNotFoundError) and error.filename:
        name = str(error.filename).removeprefix(f"{folder}/")
        summary += f'\nIf the file is beside the game, hand it out with --include "{name}".'
    return {
        "summary": "\n".join([summary, *map(str, getattr(error, "__notes__", ()))]),
        "where": f"{Path(own[-1][0]).relative_to(folder)}, line {own[-1][1]}" if own else "",
        "traceback": "".join(report.format()).replace(f'File "{folder}/', 'File "'),
    }


def _holding(text: str, folder: Path) -> list[Path]:
    """The JSON files with this content, as the parser's errors name none."""
    content = text.encode(errors="replace")
    files = sorted(file for file in folder.rglob("*.json") if file.is_file())
    return [file for file in files if file.read_bytes() == content]
