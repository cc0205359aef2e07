"""The changes that wait for the user to keep or revert them, and the findings of a review."""
