"""Raw samples that arrive through a pipe."""

import os
import queue
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from radmod_jax.errors import require
from radmod_jax.io import raw, samples
from radmod_jax.io.recording import ENDLESS, Recording

_CHUNK_BYTES = 2**16
_MOST_CHUNKS = 2**11  # waiting while the model loads or runs, so that a receiver does not overflow
_PATIENCE = 1.0  # seconds of waiting, after which a block is taken short
_SHORTEST_BLOCK = 2**15


class Pipe:
    """Reads a file descriptor in the background, and keeps the latest samples."""

    HISTORY = 2**24
    """The samples that can still be read."""

    def __init__(self, descriptor: int, format: str | None, sample_rate: float | None) -> None:
        types, format = raw.TYPES | raw.REAL_TYPES, (format or "").lower()
        require(
            format in types,
            "-: a pipe carries raw samples; give --format, such as cu8, cs8, cs16 or cf32, or s16 for audio",
        )
        require(
            sample_rate is None or 0 < sample_rate < np.inf,
            f"-: sample_rate = {sample_rate} must be positive",
        )
        is_real = format in raw.REAL_TYPES
        self._ring = np.empty(self.HISTORY if is_real else (self.HISTORY, 2), types[format])
        self._received = 0  # bytes
        self._chunks: queue.Queue[bytes] = queue.Queue(_MOST_CHUNKS)
        self._ended = False
        # Its length is not known, so it reads as zeros past what has come.
        self.recording = Recording(Path("-"), ENDLESS, self._decode, sample_rate, is_real=is_real)
        threading.Thread(target=self._receive, args=(descriptor,), daemon=True).start()

    def __len__(self) -> int:
        return self._received // self._ring[0].nbytes

    def blocks(self, size: int) -> Iterator[int]:
        """The end of each block as it arrives. A slow source gives short ones."""
        done = 0
        while not self._ended or done < len(self):
            waited = 0.0
            while not self._ended and len(self) < done + size:
                if waited > _PATIENCE and len(self) >= done + _SHORTEST_BLOCK:
                    break
                before = time.monotonic()
                self._take(_PATIENCE / 4)
                waited += time.monotonic() - before
            require(len(self), "-: no samples came through the pipe; check the command before it")
            if done < len(self):
                done = min(len(self), done + size)
                yield done

    def read_to_end(self) -> None:
        """For work that needs all of the samples at once."""
        for done in self.blocks(self.HISTORY // 2):
            require(
                done <= self.HISTORY,
                f"-: only a scan streams more than {self.HISTORY} samples; save them to a file",
            )

    def _receive(self, descriptor: int) -> None:
        try:
            while chunk := os.read(descriptor, _CHUNK_BYTES):
                self._chunks.put(chunk)
        finally:
            self._chunks.put(b"")

    def _take(self, timeout: float) -> None:
        try:
            chunk = np.frombuffer(self._chunks.get(timeout=timeout), np.uint8)
        except queue.Empty:
            return
        ring = self._ring.reshape(-1).view(np.uint8)
        place = self._received % len(ring)
        fits = min(len(chunk), len(ring) - place)
        ring[place : place + fits], ring[: len(chunk) - fits] = chunk[:fits], chunk[fits:]
        self._received += len(chunk)
        self._ended = not len(chunk)

    def _decode(self, start: int, stop: int) -> np.ndarray:
        assert start >= len(self) - self.HISTORY
        kept = self._ring.take(np.arange(start, min(stop, len(self))), 0, mode="wrap")
        values = samples.decode(kept, None if self.recording.is_real else -1)
        return np.pad(values, (0, stop - start - len(kept)))
