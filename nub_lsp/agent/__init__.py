"""The loop and all that the front ends share. Knows no terminal and no editor."""
