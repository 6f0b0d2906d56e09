"""Files: the command's input, output and state, and `save` and `load`.

`read` turns an input into events, and `answering` gives them to the stream. `write` spells out the
answers. A `job` is one input of a `session`, and keeps the answers in step with the `checkpoint`.
"""
