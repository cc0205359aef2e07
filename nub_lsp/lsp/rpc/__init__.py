"""JSON-RPC as real editors speak it, from bytes to handlers."""
