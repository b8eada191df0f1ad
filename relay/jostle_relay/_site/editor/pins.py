"""The editor's third-party modules: CodeMirror 6, with all that it imports, and fflate for zips."""

from dataclasses import dataclass

DISTRIBUTION = "https://cdn.jsdelivr.net"
LICENCE = "LICENSE"


@dataclass(frozen=True, slots=True)
class Library:
    package: str
    version: str
    sha256: str  # of the module followed by its licence
    module: str = "dist/index.js"

    @property
    def spec(self) -> str:
        return f"{self.package}@{self.version}"

    @property
    def stem(self) -> str:
        return self.package.lstrip("@").replace("/", "-")


LIBRARIES = (
    Library(
        "@codemirror/autocomplete",
        "6.20.4",
        "3014a6bccacd066bdc2f1b49a8afb8c87f35cb1c3b02bb434d2b70e363d6151e",
    ),
    Library(
        "@codemirror/commands",
        "6.11.2",
        "8310d68ead7378414e95133380f5ca35ff3b99df48ded5625bfc243b55d8a067",
    ),
    Library(
        "@codemirror/lang-python",
        "6.2.1",
        "d88412a4bc8368f3cbb58b730c8bcef8ff883af9ed9400577eb2ed576d8b203a",
    ),
    Library(
        "@codemirror/language",
        "6.13.1",
        "3c29f19815593149e8fc2549504d4c524d423a67819fc5f9d5e65f2663fcce09",
    ),
    Library(
        "@codemirror/search",
        "6.7.3",
        "2697cdf519a648f943ed2a81b332e5a14489d26ea5a4dc31acca1735c9386e3f",
    ),
    Library(
        "@codemirror/state",
        "6.7.6",
        "6ca87205702f5d814514f89614fb4cf7d3cb0354a1c0d34da34ca0016122290e",
    ),
    Library(
        "@codemirror/streamparser",
        "6.0.0",
        "14c184c6c4c62c79b58219b5ac6adfc665774d2af9c91860c49e913cff390bf6",
    ),
    Library(
        "@codemirror/view",
        "6.44.5",
        "b154e3a1787117da502077ad3689f038de495d4db69b1ef60e6d07bf220176a2",
    ),
    Library(
        "@lezer/common",
        "1.5.7",
        "1a6bc8e90e6fe6e0a3cd89e13f07b5dca5241ab1f7befc6ed2a74a371da6fa8e",
    ),
    Library(
        "@lezer/highlight",
        "1.2.5",
        "7ec81090413d5429e7cca9ce7371038b5bb148cce82602681f462f025ed2c84a",
    ),
    Library(
        "@lezer/lr",
        "1.4.14",
        "4973e67258e2605cc14070d728bfc87b1f29ad0a46d3c7c220c5810334279956",
    ),
    Library(
        "@lezer/python",
        "1.1.21",
        "dbe1eb510012a28995a65ddbc9a01522d04f11b0acc5ebf4854c35c0e2d2ebf6",
    ),
    Library(
        "@marijn/find-cluster-break",
        "1.0.4",
        "33cc4c1488e239d7c5d10e6ce7f86164a245a2c62b7811d6aae088c85edd5a84",
        "src/index.js",
    ),
    Library(
        "crelt",
        "1.0.7",
        "6f5cb498bf9a9b045df4304d5dca7188f0f1475bc73ce058e83f924a65dff23c",
        "index.js",
    ),
    Library(
        "fflate",
        "0.8.4",
        "8de81ada0e66de24d27fecef65b528ea20ea253e8c418b9799110d32677df0b9",
        "esm/browser.js",
    ),
    Library(
        "style-mod",
        "4.1.5",
        "cd0e6b772ad42916cc6fcfb24167e280aee5247699c3a0e550a7ee2843db417d",
        "src/style-mod.js",
    ),
    Library(
        "w3c-keyname",
        "2.2.8",
        "abf6e4ceb5d7dd46578a4e4c33f135cb9e246b96753b25550f21b1daaad3376d",
        "index.js",
    ),
)
