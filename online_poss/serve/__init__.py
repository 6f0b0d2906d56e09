"""The HTTP service. It needs the extra `serve`.

A request passes the `guard`, and a route of the `app` hands it to the one `worker` thread, which
owns the `service`: the stream, its state on disk, and the `replies` that a retry may ask for.
"""
