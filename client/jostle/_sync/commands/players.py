"""What a game asks about players."""

from typing import Any

from jostle._authoring import checks
from jostle._authoring.codec import Codec
from jostle._protocol import actions as a
from jostle._protocol.schema import MAX_TEXT_CHARACTERS
from jostle._sync.net.session import Session
from jostle.errors import UsageError

from .acting import Acting


class PlayerCommands:
    def __init__(self, session: Session, codec: Codec, acting: Acting) -> None:
        self._session = session
        self._codec = codec
        self._acting = acting

    def set_properties(self, id: int | None, values: dict[str, Any]) -> None:
        if not self._acting.context(may_wait=True):
            return
        if id is None and self._acting.in_rule:
            raise UsageError(
                "A rule runs in whichever tab is the referee, so it must say whose properties "
                "to change: room.set_properties(sender, name=value)."
            )
        id = self._session.me if id is None else checks.player_id(id)
        if id != self._session.me and not self._acting.in_rule:
            raise UsageError("Only a rule may change another player's properties.")
        self._acting.do(a.SetProperties(id, self._codec.pack(values, "A player's properties")))

    def rename(self, name: str) -> None:
        if self._acting.in_rule:
            raise UsageError("A player renames themself, in their own tab and not in a rule.")
        self._acting.do(a.Rename(checks.text(name, "A name")[:MAX_TEXT_CHARACTERS]))
