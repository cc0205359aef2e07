"""What the user can do with changes to files: undo, keep, revert and review them."""
