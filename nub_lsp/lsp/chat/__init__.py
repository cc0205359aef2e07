"""The chat document: the conversation as a Markdown buffer, for editors that have no panel."""
