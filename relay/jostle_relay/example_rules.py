"""An example of a file for `jostle serve --rules FILE`. Every relay has this one loaded."""

from jostle_relay.rules import Target, Viewer


class SameTeam:
    """A player sees their team's avatars and spawned bodies, and bodies tagged "team:NAME"."""

    complexity = 10
    reads_positions = False

    def can_see(self, player: Viewer, target: Target) -> bool:
        team = player.properties.get("team")
        theirs = target.spawner.properties.get("team") if target.spawner else None
        return team is not None and (team == theirs or f"team:{team}" in target.tags)
