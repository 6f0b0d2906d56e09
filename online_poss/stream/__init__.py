"""A model at work on a live stream, whose labels may come late."""

from online_poss.stream.live import LiveStream

__all__ = ["LiveStream"]
