"""Processes and streams on Linux and macOS."""
