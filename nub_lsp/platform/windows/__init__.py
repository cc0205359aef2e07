"""Processes and streams on Windows."""
