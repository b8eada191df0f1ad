"""Dice: a small 3D rigid-body step, its recordings, and their place in a room.

One message carries the values, a start time and a separately drawn seed. From the seed, each tab
simulates rounded cubes at 120 Hz against the floor, the walls and each other, and records the
throw. It then renumbers each die by one of a cube's 24 rotations so that the drawn value ends on
top, and plays the recording. No face changes in view, and opposite faces add up to 7.

The simulation uses only `+ - * /`, square roots and its own random generator, so tabs and CPython
record the same bits. If a die is not flat and still within three seconds, the handful is thrown
again before anything is shown.

Work is counted rather than timed, and done in slices: one a step for each roll, two a step in all.
Playback starts as many steps after the relay's start time as the throw had slices, which is the
same in every tab. A tab that is not ready by then joins the throw part-way. After 60 slices the
throw comes from a fixed seed that is known to settle; the values are unaffected.
"""
