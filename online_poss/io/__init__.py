"""Files: the command's input, output and state, and `save` and `load`.

`read` turns an input into events, and `answering` gives them to the stream. `write` spells out the
answers. A `job` reads one input of a `session`, and keeps the output and `checkpoint` in step.
"""
