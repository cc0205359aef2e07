"""All that nub asks of the operating system. No other package knows which one it runs on."""
