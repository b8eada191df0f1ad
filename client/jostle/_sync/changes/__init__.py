"""What the game does with pymunk in this tab: noting it, judging it, and sending what counts."""
