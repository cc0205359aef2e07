"""Signing in to providers, and the keys that do not come from the environment."""
