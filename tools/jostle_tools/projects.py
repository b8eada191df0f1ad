"""The files of a new project."""

import base64
import hashlib
import importlib.util
import io
import json
import secrets
import zipfile
from importlib import metadata
from pathlib import Path

from jostle_tools.errors import ToolError

TEMPLATES = Path(__file__).with_name("templates")
PLACEHOLDER_TITLE = '"My game"'
PLACEHOLDER_ID = 'id="my-game"'
PACKAGES = ("jostle", "jostle_examples", "jostle_relay", "jostle_static", "jostle_tools")

# Stored under plain names, as packaging tools treat hidden files specially.
COMMON = {
    "README.md": "README.md",
    ".gitignore": "gitignore",
    ".github/workflows/test.yml": "workflow.yml",
}
REQUIREMENTS = """\
# The Jostle that made this project. To upgrade, put a newer wheel in vendor/ and name it here.
./vendor/{wheel}[test]
"""


def project_files(title: str, template: str) -> dict[str, bytes]:
    texts = {name: (TEMPLATES / source).read_text("utf-8") for name, source in COMMON.items()}
    texts |= {path.name: path.read_text("utf-8") for path in (TEMPLATES / template).glob("*.py")}
    literal = json.dumps(title, ensure_ascii=False)
    game = texts["game.py"].replace(PLACEHOLDER_ID, f'id="{secrets.token_hex(8)}"')
    texts["game.py"] = game.replace(PLACEHOLDER_TITLE, literal)
    texts["README.md"] = f"# {title}\n\n{texts['README.md']}"
    wheel, content = own_wheel()
    texts["requirements.txt"] = REQUIREMENTS.format(wheel=wheel)
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    return files | {f"vendor/{wheel}": content}


def write_project(folder: Path, files: dict[str, bytes]) -> None:
    if folder.exists() and not folder.is_dir():
        raise ToolError(f"{folder} is a file. Choose another name.")
    # A repository made on a hosting site often starts with these two, which are left alone.
    clashes = [name for name in files if (folder / name).exists() or (folder / name).is_symlink()]
    if needed := sorted(set(clashes) - {"README.md", ".gitignore"}):
        raise ToolError(f"{folder} already has {', '.join(needed)}. Choose another name.")
    for name in files.keys() - clashes:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(files[name])


def own_wheel() -> tuple[str, bytes]:
    """This Jostle as a wheel. No package index has it, so a project's CI needs its own copy."""
    installed = metadata.distribution("jostle")
    stem = f"jostle-{installed.version}"
    members = {}
    for package in PACKAGES:
        spec = importlib.util.find_spec(package)
        assert spec is not None
        assert spec.origin is not None
        root = Path(spec.origin).parent
        for path in sorted(root.rglob("*")):
            name = path.relative_to(root.parent)
            if path.is_file() and not any(part.startswith((".", "__pyc")) for part in name.parts):
                members[name.as_posix()] = path.read_bytes()
    for file in installed.files or ():
        if file.parts[0].endswith(".dist-info") and file.parts[1] in (
            *("METADATA", "WHEEL", "entry_points.txt", "licenses"),
        ):
            members[file.as_posix()] = file.read_binary()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in members.items()]
    members[record] = "".join([*lines, f"{record},,\n"]).encode()

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as wheel:
        for member, data in members.items():
            entry = zipfile.ZipInfo(member)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", buffer.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
