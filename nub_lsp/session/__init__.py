"""The conversation as a tree in an append-only JSONL file."""
