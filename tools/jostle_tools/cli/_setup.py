"""`jostle setup`."""

from jostle_relay._site.editor.libraries import prepare_libraries
from jostle_relay._site.runtime.cache import cache_root
from jostle_relay._site.runtime.steps import SetupError
from jostle_tools.cli._terminal import prepare_runtime, warn


def setup() -> None:
    """Fetch what browsers need now, so that later commands work with no network."""
    prepare_runtime()
    try:
        prepare_libraries()
    except SetupError as error:
        warn(f"{error}\nGames work without it, and it is tried again when the editor is opened.")
    print(f"The browser runtime is ready in {cache_root()}")
