"""What this tab's snapshots must say of its contests. In a predicted room it stays empty."""

from dataclasses import dataclass, field

from jostle._protocol.records import NO_DRIVE, Drive, is_sane
from jostle._sync.scene.entity import Entity


@dataclass(slots=True)
class Outcome:
    touched: dict[Entity, None] = field(default_factory=dict)
    """This tab's bodies that any avatar is on."""
    slack: set[Entity] = field(default_factory=set)
    """Those whose ropes are all slack."""
    drives: dict[Entity, Drive] = field(default_factory=dict)
    """What the game has done to tied bodies since their last records."""

    def take_drive(self, entity: Entity) -> Drive:
        drive = self.drives.pop(entity, NO_DRIVE)
        return drive if is_sane(drive) else NO_DRIVE
