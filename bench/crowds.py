"""The relay against Colyseus again, on loads that suit it less."""

from bench.figures import Figure
from bench.relay import compare


def figures(quick: bool) -> list[Figure]:
    rooms, crowd = (2, 4) if quick else (20, 32)
    small = f"Relay CPU, {rooms} rooms of 8"
    cases = [
        (f"{small} whose tabs send at random", rooms, 8, False, "", 0.9),
        (f"The same, one room of {crowd}", 1, crowd, False, "", None),
        (f"{small}, each with an avatar too", rooms, 8, True, "plain", 0.8),
        ("The same, with tabs that send at random", rooms, 8, False, "plain", 0.9),
        (f"{small} that are predicted", rooms, 8, True, "predicted", 1.0),
    ]
    return compare(cases, quick)
