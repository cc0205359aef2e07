"""Settings: their schema, their layers and where they live."""
