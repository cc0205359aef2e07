"""nub: a coding agent that is a language server.

Its interfaces are its commands, its configuration and its protocol. No Python name is public.
"""
