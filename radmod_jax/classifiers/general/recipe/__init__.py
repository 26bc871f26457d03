"""Trains the bundled weights on a CPU, from branches that stay as they are."""
