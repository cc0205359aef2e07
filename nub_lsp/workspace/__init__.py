"""Text, files, search and processes. Knows nothing of models or permissions."""
