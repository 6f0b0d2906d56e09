"""Files: the command's input, output and state, and `save` and `load`.

An input goes through `source` (bytes), `text`, `lines`, `records` and `columns` to become events.
`answering` gives them to the stream, and `job` keeps the offsets, the output and the state in step.
"""
