"""`nub setup WHAT`: one module each, with `async def set_up(yes: bool, undo: bool) -> int`."""
