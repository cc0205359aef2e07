"""Running shell commands and keeping their output."""
