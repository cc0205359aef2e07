"""What nub shows and offers through standard LSP features."""
