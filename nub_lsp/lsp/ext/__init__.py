"""nub's own additions to the protocol: the `nub/*` requests and events."""
