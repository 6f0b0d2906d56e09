"""Files: the command's input, output and state, and `save` and `load`."""
