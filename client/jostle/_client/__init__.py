"""The core of a tab: bytes, input and the time go in, bytes come out. No I/O, no clock."""
