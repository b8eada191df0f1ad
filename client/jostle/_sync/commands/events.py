"""Events, and calls to rules."""

from typing import Any

from jostle._authoring import checks
from jostle._authoring.codec import Codec, UnreadableError
from jostle._authoring.hooks import Hook, check_arguments
from jostle._authoring.runner import Runner
from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._sync.net.session import Session
from jostle.errors import UsageError

from .acting import Acting, Named

_AUDIENCES = {"all": a.TO_ALL, "others": a.TO_OTHERS, "owner": a.TO_OWNER}


class Events:
    def __init__(self, session: Session, runner: Runner, codec: Codec, acting: Acting) -> None:
        self._session = session
        self._runner = runner
        self._codec = codec
        self._acting = acting

    def emit(self, event: Hook, arguments: tuple[Any, ...], to: Any, about: Named | None) -> None:
        if not self._acting.context(may_wait=True):
            return
        name = self._runner.hooks.name_of("event", event)
        check_arguments(event, *arguments)
        if isinstance(to, str):
            checks.choice(to, "to, unless it is a player's id,", tuple(_AUDIENCES))
        else:
            to = checks.player_id(to)
        if to == "owner" and about is None:
            raise UsageError('to="owner" needs about=, the name of the body.')
        packed = self._codec.pack(arguments, f"The arguments of {name}")
        number = None if about is None else self._acting.number(about)
        self._acting.do(a.Emit(name, packed, _AUDIENCES.get(to, to), number))
        caller = self._acting.caller
        # Where another tab may report the same collision, only the relay knows whose event counts.
        doubtful = self._acting.is_undecided and caller.meeting and caller.meeting.contested
        if to in ("all", self._session.me) and not (self._acting.in_rule or doubtful):
            self.deliver(m.Event(self._session.me, 0, name, packed))

    def deliver(self, event: m.Event) -> None:
        try:
            handler = self._runner.hooks.named["event"][event.name]
            arguments = self._codec.unpack(event.arguments, tuple)
            check_arguments(handler, *arguments)
        except (KeyError, UnreadableError, UsageError):
            return
        source, sender = f"the event {event.name}", event.sender or None
        notice = f"The event {event.name} failed in this tab. The game goes on."
        self._runner.attempt(source, handler, sender, *arguments, notice=notice)

    def call(self, rule: Hook, arguments: tuple[Any, ...], once: Any, after: float) -> None:
        hooks, codec = self._runner.hooks, self._codec
        name = hooks.name_of("rule", rule)
        if name in hooks.periods:
            raise UsageError(f"{name} is periodic, and runs by itself.")
        check_arguments(rule, *arguments)
        after = checks.number(after, "after", 0)
        packed = codec.pack(arguments, f"The arguments of {name}")
        key = b"" if once is None else codec.pack(once, "A once key", a.MAX_ONCE_KEY_BYTES)
        call = a.Call(name, packed, key, after)
        # A game may ask on every step. One that is on its way will do, unless it was refused.
        if not key or self._acting.in_rule or call not in self._asked():
            self._acting.do(call)

    def _asked(self) -> list[object]:
        return [
            *self._session.unheard(self._session.last_rejection),
            *self._acting.recorder.waiting,
        ]
