"""Mixers, resampling, and one estimator each for band, carrier and symbol clock. All are pure functions."""
