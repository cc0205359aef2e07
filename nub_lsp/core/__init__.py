"""The vocabulary: messages, events, errors and the three ports."""
