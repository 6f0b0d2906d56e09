"""The report: one HTML page that needs no other file, no script and no network."""

from online_poss.report.page import render_report, write_report

__all__ = ["render_report", "write_report"]
