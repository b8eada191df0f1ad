"""A simulated browser's store, which its tabs share: its key, and `room.storage`."""

import secrets

from jostle._authoring.storage import Storage

from ._network import Socket


class Store:
    def __init__(self) -> None:
        self.key = secrets.token_hex(16)
        self.visited: set[object] = set()
        self.last_closed: dict[object, Socket] = {}
        """Both go by the Sim, as a browser may be taken from one to the next."""
        self.entries: dict[str, str] = {}
        self.tabs: dict[object, Storage] = {}

    def read(self) -> dict[str, str]:
        self.save()
        return self.entries

    def save(self) -> None:
        """Keep what each tab has written, and tell the others."""
        for writer in self.tabs.values():
            for key, entry in writer._take_writes().items():
                writer._saved([key])
                if entry is None:
                    self.entries.pop(key, None)
                else:
                    self.entries[key] = entry
                for other in self.tabs.values():
                    if other is not writer:
                        other._changed(key, entry)
