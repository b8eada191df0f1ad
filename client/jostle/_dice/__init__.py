"""Dice: a small 3D rigid-body step, its recordings, and their place in a room."""
