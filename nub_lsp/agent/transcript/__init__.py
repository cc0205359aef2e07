"""The one transcript, which every front end draws."""
