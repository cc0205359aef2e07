"""`nub acp`: the front end for clients of the Agent Client Protocol, version 1."""
