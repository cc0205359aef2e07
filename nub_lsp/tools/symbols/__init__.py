"""The `symbol` tool, and all else that asks a language server on the model's behalf."""
