"""The parts of a tab that outlast a round."""

from dataclasses import dataclass
from random import Random

from jostle._authoring.codec import Codec
from jostle._authoring.input import Input
from jostle._authoring.modules import Modules
from jostle._authoring.runner import Runner
from jostle._sync.commands.referee import Referee
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle.game import Game


@dataclass(frozen=True, slots=True)
class Tab:
    game: Game
    modules: Modules
    session: Session
    roster: Roster
    runner: Runner
    referee: Referee
    codec: Codec
    attribute_codec: Codec
    input: Input
    random: Random
    """Jostle's own, so that the game's draws do not depend on it."""
