"""Decides what may run. Never asks, and never acts."""
