"""Slash commands. Each exists once, here, and works in every front end."""
