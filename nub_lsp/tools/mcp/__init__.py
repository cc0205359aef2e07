"""The bridge to MCP servers. The library is slow to load, so only `link` leads to it."""
