"""What the command keeps on disk in order to go on after a stop."""
