"""The example games: public API only, one file each."""
