"""One turn: its set-up, its loop and its context budget."""
