import msgpack
import pytest
from pymunk import Vec2d

from jostle._authoring.codec import Codec
from jostle._protocol.changes import THE_SPACE, Set
from jostle._protocol.merging import merged

CODEC = Codec([])


@pytest.mark.parametrize(
    ("held", "before", "after", "sums", "expected"),
    [
        (5, 3, 4, True, 6),
        (5, 3, 4, False, 4),
        (0.1, 0.1, 0.30000000000000004, True, 0.30000000000000004),
        (Vec2d(1, 5), Vec2d(1, 1), Vec2d(2, 2), True, Vec2d(2, 6)),
        ([1, 2], [1], [1, 3], False, [1, 2, 3]),
        ([1, 2, 4], [1, 2], [2], False, [2, 4]),
        ([0, 7], [0, 0], [3, 0], False, [3, 7]),
        ({"a": 2, "b": 1}, {"a": 1}, {"a": 2, "c": 1}, True, {"a": 3, "b": 1, "c": 1}),
        ({"a": 1, "b": 1}, {"a": 1}, {}, False, {"b": 1}),
        ({1, 5}, {1, 2}, {2, 3}, False, {3, 5}),
        ("x", 1, 2, True, 2),
    ],
)
def test_both_changes_are_kept(held, before, after, sums, expected):
    held, before, after = (CODEC.pack(each, "") for each in (held, before, after))
    assert CODEC.unpack(merged(held, Set(THE_SPACE, "x", after, before, sums))) == expected


def test_what_cannot_be_read_is_replaced():
    assert merged(b"\xc1", Set(THE_SPACE, "x", msgpack.packb(2), b"\x01", True)) == b"\x02"
