"""`nub doctor`: finds out what is wrong with an installation, or with a model."""
