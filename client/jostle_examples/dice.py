"""Pig, with two dice: roll as often as you dare, and bank your points before a 1 takes them."""

from dataclasses import dataclass, field

from jostle import Game, Player, Refuse, Room, Screen, dice

GOAL = 50
DIM = "#a9b4cf"


@dataclass
class Pig:
    turn: int = 0  # a player's id
    pot: int = 0
    scores: dict[int, int] = field(default_factory=dict)
    rolling: bool = False
    scored: int = 0  # the number of the last roll that was counted
    winner: int = 0
    news: str = f"First to {GOAL} wins. A 1 loses the pot."


game = Game("Dice", size=(14, 14), state=Pig, seats=8)


def check_turn(room: Room, sender: int) -> None:
    if sender != room.state.turn or room.state.winner:
        raise Refuse("It is not your turn.")
    if room.state.rolling:
        raise Refuse("Wait for the dice.")


def pass_turn(room: Room) -> None:
    """To the next player who is here, in order of joining."""
    here = sorted(id for id, player in room.players.items() if not player.away)
    later = [id for id in here if id > room.state.turn]
    room.state.turn, room.state.pot = (later or here or [0])[0], 0


@game.rule
def throw(room: Room, sender: int) -> None:
    check_turn(room, sender)
    room.state.rolling = True
    room.roll(2)


@game.rule
def bank(room: Room, sender: int) -> None:
    check_turn(room, sender)
    state = room.state
    if not state.pot:
        raise Refuse("There is nothing to bank yet.")
    state.scores[sender] = state.scores.get(sender, 0) + state.pot
    state.news = f"{name_of(room, sender)} banked {state.pot}."
    if state.scores[sender] >= GOAL:
        state.winner = sender
    pass_turn(room)


@game.rule
def play_again(room: Room, sender: int) -> None:
    if room.state.winner and sender in room.players:
        room.reset()


@game.every(0.2)
def keep_score(room: Room) -> None:
    """All that this needs is in the state and the rolls, so any referee can carry on."""
    state = room.state
    for roll in room.rolls:
        if roll.by_rule and roll.resting and roll.number > state.scored:
            state.scored, state.rolling = roll.number, False
            first, second = roll.values
            state.news = f"{name_of(room, roll.player)} rolled {first} and {second}"
            if 1 in roll.values:
                state.news += f" and lost {state.pot}." if state.pot else "."
                pass_turn(room)
            else:
                state.news += "."
                state.pot += first + second
    # A player who reloads the page keeps the turn. One who has left gives it up.
    if state.turn not in room.players and not state.rolling:
        pass_turn(room)


@game.on_roll
def landed(room: Room, roll: dice.Roll) -> None:
    room.play("lose" if 1 in roll.values else "pop", 0.5)


@game.control
def keys(room: Room, me: Player, dt: float) -> None:
    if "Space" in me.pressed:
        room.call(throw)
    if "KeyB" in me.pressed:
        room.call(bank)


def name_of(room: Room, id: int | None) -> str:
    player = room.players.get(id or 0)
    return player.name if player else "Someone"


@game.draw
def draw(room: Room, screen: Screen) -> None:
    state = room.state
    roll = next((roll for roll in reversed(room.rolls) if roll.by_rule), None)
    dice.draw(screen, roll, (0, 0.3), 13.4)

    spacing = min(3.2, 13.6 / max(1, len(room.players)))
    for column, player in enumerate(room.players.values()):
        x = (column - (len(room.players) - 1) / 2) * spacing
        if player.id == (state.winner or state.turn):
            screen.rect((x, 5.55), (spacing - 0.15, 1.6), player.color, radius=0.25, width=0.06)
        screen.text(player.name[: int(spacing * 3.6)], (x, 5.95), player.color, size=0.42)
        screen.text(state.scores.get(player.id, 0), (x, 5.25), size=0.75)

    screen.text(state.news, (0, -4.3), DIM, size=0.45)
    playing = room.me.seat is not None
    if state.winner:
        screen.text(f"{name_of(room, state.winner)} wins!", (0, -5.1), size=0.7)
        if playing and screen.button("Play again", (0, -6.2), (4.4, 1.1)):
            room.call(play_again)
        return
    mine = state.turn == room.me.id
    whose = "Your turn" if mine else f"{name_of(room, state.turn)}'s turn"
    screen.text(f"{whose}  ·  {state.pot} in the pot", (0, -5.1), size=0.55)
    if not playing:
        return
    if len(room.players) < 2:
        screen.caption(f"Roll to {GOAL} alone, or send the link to a friend.")
    ready, size = mine and not state.rolling, (4.4, 1.1)
    if screen.button("Roll (Space)", (-2.4, -6.2), size, enabled=ready):
        room.call(throw)
    if screen.button("Bank (B)", (2.4, -6.2), size, "#2f9e44", enabled=ready and state.pot > 0):
        room.call(bank)
