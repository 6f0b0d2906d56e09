"""The one place where a dict or a frame becomes numbers, and bad input is refused."""
