"""Files: the command's input, output and state, and `save` and `load`.

`read` turns an input into events, and `answering` gives them to the stream. `write` spells out the
answers, and `job` keeps them in step with the `checkpoint`.
"""
