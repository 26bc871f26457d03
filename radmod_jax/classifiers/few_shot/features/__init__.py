"""Finds, matches and describes a signal that nothing is known about."""
