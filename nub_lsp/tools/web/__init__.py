"""What the `fetch` tool needs to get a page. It loads httpx, so it is imported late."""
