"""What tabs and the relay say to each other. Nothing here imports pymunk."""
