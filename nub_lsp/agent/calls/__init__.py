"""The one way in which an action runs, whoever started it."""
