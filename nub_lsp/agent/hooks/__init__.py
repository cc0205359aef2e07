"""Runs the user's hooks, with the input, exit codes and tool names of Claude Code."""
