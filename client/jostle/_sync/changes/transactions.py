"""Running a rule, or `step`, so that all that it does stands or none of it does."""

from collections.abc import Callable
from dataclasses import replace

from jostle._authoring.context import Context
from jostle._authoring.runner import Runner
from jostle._protocol import actions as a
from jostle._protocol.changes import PARENT, Set
from jostle._sync.scene.entity import Entity

from .deeds import Deed, Move
from .parcels import Parcel
from .verdicts import Channel, Verdicts

# It stands for a push or a placing, in a commit that is only being measured.
_A_MOVE = a.Place(0, bytes(100))


class Transactions:
    def __init__(
        self, runner: Runner, channel: Channel, verdicts: Verdicts, *, veiled: bool
    ) -> None:
        self._runner = runner
        self._recorder = channel.recorder
        self._spawning = channel.spawning
        self._moves = channel.moves
        self._packer = channel.packer
        self.outbox = channel.outbox
        self._verdicts = verdicts
        self._veiled = veiled

    @property
    def effects(self) -> list[a.Effect | Entity]:
        """What the rule that is running has asked of the room so far."""
        return [effect for deed in self._recorder.referees for effect in deed.effects]

    def run(
        self,
        context: Context,
        function: Callable[[], object],
        vet: Callable[[tuple[a.Effect, ...]], None],
        send: Callable[[], None],
    ) -> None:
        """Whatever `function` or `vet` raises leaves the space as it was."""
        with self._verdicts.hunches.hidden():
            deeds = self._recorder.referees = []
            try:
                self._runner.run(context, self._run, function)
                self._recorder.finish(deeds)
                moves = self._moves_in(context, deeds)
                parcel = self._packer.pack(self._verdicts.sift(deeds)) if deeds else Parcel()
                vet((*parcel.effects, *[_A_MOVE] * len(moves)))
            except BaseException:
                self._verdicts.undo(deeds)
                raise
            finally:
                self._recorder.referees = []
            self._verdicts.keep(deeds, parcel)
            parcel.items[:0] = [
                each for move in moves for each in self._moves.carry_out(context, move)
            ]
            self.outbox.add_to_commit(parcel)
            send()
            self.outbox.sent(parcel)
            for entity in self._secrets(parcel):
                self._spawning.remove(entity)
            self._verdicts.announce()

    def add_steady_pushes(self) -> None:
        self.outbox.add_to_commit(Parcel([*self._moves.due(by_step=True)]))

    def _run(self, function: Callable[[], object]) -> None:
        doomed = self._recorder.doomed = {}
        function()
        if doomed:
            self._recorder.place(tuple(entity.body for entity in doomed), False, None)

    def _moves_in(self, context: Context, deeds: list[Deed]) -> list[Move]:
        """One for each body, from before the first of them."""
        moves: dict[Entity, Move] = {}
        for move in (move for deed in deeds for move in deed.moves):
            first = moves.get(move.entity, move)
            moves[move.entity] = replace(
                first,
                assigned=first.assigned | move.assigned,
                teleports=first.teleports or move.teleports,
                rigid=first.rigid or move.rigid,
            )
        check = Deed(context, 0)
        sound = [move for move in moves.values() if self._moves.check(check, move)]
        if check.error:
            raise check.error
        return [move for move in sound if move.entity.whole.thing.wanted]

    def _secrets(self, parcel: Parcel) -> list[Entity]:
        """What the referee may not be allowed to see, it builds again on the relay's word."""
        veiled = self._veiled or any(
            isinstance(effect, a.SetRules | a.SetListed | a.ChangeDefault)
            or (isinstance(effect, Set) and effect.key == PARENT)
            for effect in (parcel.effects if parcel.born else ())
        )
        return [entity for entity in parcel.born.values() if veiled or entity.terms.rules]
