"""Work that goes on beside a session: subagents and background tasks."""
