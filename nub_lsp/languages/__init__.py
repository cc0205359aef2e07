"""Other language servers: those that nub starts, what any of them answers, and syntax trees."""
