"""Reads the settings that users keep for Claude Code, where they are."""
