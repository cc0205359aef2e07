"""The bridge to MCP servers. The library is slow to load, so `connection` is imported late."""
