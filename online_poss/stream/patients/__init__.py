"""Patients over time: many rows about each patient, who is still one piece of evidence."""
