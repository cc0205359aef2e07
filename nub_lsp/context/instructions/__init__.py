"""The instructions that users have written for nub or for another agent."""
