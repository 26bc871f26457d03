"""The time and frequency grids of a cut-out, which the general set and its model share."""

import numpy as np

WINDOW = 4096
"""The samples in a signal, and the symbols drawn for it."""

FINE = 2
"""Signals are made at this multiple of their final rate, so that sharp edges do not alias."""

INDEX = np.arange(WINDOW, dtype=np.int32)
FINE_TIME = np.arange(FINE * WINDOW, dtype=np.float32) / FINE
FREQUENCY = np.fft.fftfreq(WINDOW).astype(np.float32)
