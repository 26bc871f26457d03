"""A receiver's audio: which receiver it came from, and what an FM demodulator heard."""
