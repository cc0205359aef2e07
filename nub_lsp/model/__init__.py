"""One adapter per model API. Knows nothing of files, tools or sessions."""
