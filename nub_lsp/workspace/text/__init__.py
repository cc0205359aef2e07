"""Lines, encodings, diffs and merges. Nothing here touches a file."""
