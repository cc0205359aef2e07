"""The editor's buffers as a workspace that can be read and edited safely."""
