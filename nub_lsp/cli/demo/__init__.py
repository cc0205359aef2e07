"""`nub demo`: the real loop and the real tools, with a scripted model."""
