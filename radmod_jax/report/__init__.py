"""Metrics, figures and the report page, all from plain arrays."""
