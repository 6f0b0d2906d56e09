"""The report: one HTML page that holds all that it shows."""

from online_poss.report.page import write_report

__all__ = ["write_report"]
