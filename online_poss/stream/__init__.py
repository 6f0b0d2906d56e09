"""Live streams: late labels, files as people save them, and a state that survives a crash."""

from online_poss.stream.live import LiveStream

__all__ = ["LiveStream"]
