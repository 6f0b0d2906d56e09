"""The versioned format of saved files, which holds no code."""
