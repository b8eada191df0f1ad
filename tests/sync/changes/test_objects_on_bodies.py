"""A game's own objects that wrap bodies stay the same objects in every tab."""

import pymunk
import pytest
from doings import Table, both_modes, skin
from scenes import ball


class Enemy:
    def __init__(self, space, x):
        self.body, self.health, self.prey = pymunk.Body(), 5, None
        self.body.position, self.body.enemy = (x, -3), self
        shape = pymunk.Circle(self.body, 0.3)
        shape.mass, shape.enemy = 1, self
        space.add(self.body, shape)


def prepare(room, space):
    space.enemies = [Enemy(space, x) for x in (2, 4, 6)]
    space.boss = space.enemies[1]


def hit_what_is_there(room):
    room.space.point_query_nearest((4, -3), 0, pymunk.ShapeFilter()).shape.enemy.health -= 1


def hit_all(room):
    for enemy in room.space.enemies:
        enemy.health -= 1
        enemy.prey = room.space.boss


def replace_one(room):
    enemies = room.space.enemies
    gone = enemies.pop(0).body
    room.space.remove(gone, *gone.shapes)
    enemies[-1].health -= 2
    enemies.append(Enemy(room.space, enemies[-1].body.position.x + 1))


@both_modes
@pytest.mark.parametrize("context", ["control", "step"])
@pytest.mark.parametrize(
    ("act", "healths"),
    [(hit_what_is_there, [5, 3, 5]), (hit_all, [3, 3, 3]), (replace_one, [3, 3, 5])],
)
@pytest.mark.grid(6)
def test_an_enemy_is_one_object_however_it_is_reached(act, healths, context, predict):
    table = Table(act, context, prepare=prepare, predict=predict)
    table.act(table.bob)
    table.sim.run(1)
    table.act(table.ann)
    for room in table.rooms():
        enemies = room.space.enemies
        assert [enemy.health for enemy in enemies] == healths
        for enemy in enemies:
            assert enemy.body.space is room.space
            assert enemy.body.enemy is enemy is next(iter(enemy.body.shapes)).enemy
            assert enemy.prey is (room.space.boss if act is hit_all else None)


@both_modes
def test_a_shape_that_is_taken_off_its_body_is_off_it_in_every_tab(predict):
    def grow(room):
        (old,) = room.bodies["a"].shapes
        room.space.remove(old)
        old.body, new = None, pymunk.Circle(room.bodies["a"], old.radius + 0.25)
        new.mass = 1
        room.space.add(new)

    table = Table(grow, predict=predict)
    radius = skin(table.ann.room.bodies["a"]).radius
    table.act(table.bob)
    table.sim.run(1)
    table.act(table.ann)
    for room in table.rooms():
        assert [shape.radius for shape in room.bodies["a"].shapes] == [radius + 0.5]


@both_modes
def test_a_shot_has_its_shape_from_its_first_step_in_every_tab(predict):
    def shoot(room):
        ball(room.space, (-1.2, 0)).velocity = 12, 0

    table = Table(shoot, predict=predict)
    table.act()
    space = pymunk.Space()
    target = ball(space, (0, 0))
    ball(space, (-1.2, 0)).velocity = 12, 0
    for _ in range(60):
        space.step(1 / 60)
    for room in table.rooms():
        assert room.bodies["a"].velocity.x == pytest.approx(target.velocity.x, abs=0.05)
