"""Following change: members that differ in memory and in model, and their weights."""
