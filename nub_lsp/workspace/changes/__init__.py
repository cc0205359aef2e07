"""The record of what nub changed, from which undo and review work."""
