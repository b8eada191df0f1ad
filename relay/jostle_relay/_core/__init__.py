"""Rooms and tokens: bytes and the time go in, bytes come out. No I/O, no clock."""
