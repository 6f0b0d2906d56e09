"""From the bytes of a file or a pipe to events."""
