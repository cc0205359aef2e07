"""Private copies of a project, in which background tasks work."""
