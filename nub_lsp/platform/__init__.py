"""What nub asks of the operating system and its settings."""
