"""The terminal chat. It shows the agent's events and forwards keys, and nothing else needs it."""
