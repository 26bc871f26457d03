"""Workarounds for the compiler and its CPU runtime, so that the maths elsewhere reads as maths."""
