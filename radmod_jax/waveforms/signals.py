"""What all signal sets share: the batch type, noise, and drawing a batch."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from radmod_jax.checks import Range
from radmod_jax.dsp.arithmetic import phasor, unit_power, within
from radmod_jax.errors import require
from radmod_jax.waveforms.random_bits import uniform_pairs
from radmod_jax.xla.barriers import stored_on_cpu
from radmod_jax.xla.chunking import in_chunks
from radmod_jax.xla.tracing import traced

MAX_FRAME = 2**22  # samples in a communications frame


class Signals(NamedTuple):
    """A batch of labelled signals, each padded with zeros past its length."""

    iq: Array  # complex64[batch, samples]
    length: Array  # int32[batch]
    label: Array  # int32[batch], an index into the set's classes
    snr_db: Array  # float32[batch], NaN where unknown


class Labelled(Protocol):
    """The classes and lengths of a signal set, or of any other labelled signals."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def samples(self) -> int:
        """The padded length of every signal."""

    @property
    def lengths(self) -> tuple[int, int]:
        """The shortest and the longest signal."""


class SignalSet(Labelled, Protocol):
    """A family of signals: a frozen dataclass whose fields are its ranges.

    It may set any of three flags: `pulsed` if each signal is a pulse that fills its length, `cut_out` if
    they are like the detector's cut-outs, and `noisy` if it adds noise itself.
    """

    def synthesise(self, key: Array, label: Array) -> tuple[Array, ...]:
        """One noise-free `complex64[samples]` of unit power, zero past its length, and that length.

        A `noisy` set returns its own SNR in dB as a third value.
        """


class Impairment(Protocol):
    """A channel or hardware effect on one signal: a frozen dataclass whose fields are its ranges."""

    @property
    def after_noise(self) -> bool:
        """Whether the receiver causes it, so that it acts on the noise too."""

    def __call__(self, key: Array, iq: Array, length: Array) -> Array: ...


def between(bounds: Range, fraction: Array) -> Array:
    """The point `fraction` of the way from `low` to `high`."""
    return bounds[0] + fraction * (bounds[1] - bounds[0])


def uniform(key: Array, bounds: Range) -> Array:
    """One draw from `[low, high)`."""
    return jax.random.uniform(key, minval=bounds[0], maxval=bounds[1])


def complex_normal(key: Array, count: int, variance: Array | float = 1.0) -> Array:
    """`complex64[count]`: independent circular Gaussians, by the Box–Muller method."""
    radius, angle = uniform_pairs(key, count)
    return jnp.sqrt(-variance * jnp.log(radius)) * phasor(angle)


def add_noise(key: Array, iq: Array, length: Array, snr_db: Array) -> Array:
    """Adds circular white Gaussian noise over the extent of one signal of unit power."""
    noise = complex_normal(key, iq.shape[-1], 10 ** (-snr_db / 10))
    return jnp.where(within(iq.shape[-1], length), iq + noise, 0)


@partial(jax.jit, static_argnames=("signal_set", "impairments"))
def generate(
    signal_set: SignalSet, keys: Array, labels: Array, snr_db: Array, impairments: tuple[Impairment, ...] = ()
) -> Signals:
    """One signal for each key, label and SNR. A row depends on nothing else, such as the batch or devices."""

    def one(key: Array, label: Array, snr_db: Array) -> Signals:
        signal_key, noise_key, *effect_keys = jax.random.split(key, 2 + len(impairments))
        iq, length, *own_snr_db = signal_set.synthesise(signal_key, label)
        effects = list(zip(impairments, effect_keys, strict=True))
        for effect, effect_key in effects:
            if not effect.after_noise:
                iq = unit_power(effect(effect_key, iq, length), length)
        iq = add_noise(noise_key, iq, length, snr_db)
        for effect, effect_key in effects:
            if effect.after_noise:
                iq = jnp.where(within(iq.shape[-1], length), effect(effect_key, iq, length), 0)
        iq = stored_on_cpu(iq)  # merged with the copy into the batch, the noise would get only one core
        return Signals(iq, length, label, jnp.minimum(snr_db, *own_snr_db) if own_snr_db else snr_db)

    return in_chunks(jax.vmap(one), signal_set.samples, keys, labels, snr_db)


def draw(
    signal_set: SignalSet,
    key: Array,
    count: int,
    snr_db: float | Range | Array,
    labels: Array | None = None,
    impairments: Sequence[Impairment] = (),
) -> Signals:
    """`count` signals of a set.

    Args:
      snr_db: one SNR, an array with one for each signal, or a `(low, high)` tuple to draw from uniformly.
      labels: the class of each signal. By default the classes take turns, so they are balanced.
    """
    require(isinstance(count, int | np.integer) and count >= 1, f"count = {count} must be an int, 1 or more")
    for effect in impairments:
        require(
            hasattr(effect, "after_noise") and not isinstance(effect, type),
            f"impairments holds {effect!r}: give instances, such as waveforms.Multipath()",
        )
    signal_key, snr_key = jax.random.split(key)
    if isinstance(snr_db, tuple):
        require(
            len(snr_db) == 2 and (traced(*snr_db) or np.all(snr_db[0] <= snr_db[1])),
            f"snr_db = {snr_db} must be a number, (low, high) or an array",
        )
        snr_db = jax.random.uniform(snr_key, (count,), minval=snr_db[0], maxval=snr_db[1])
    classes = len(signal_set.classes)
    chosen = np.arange(count) % classes if labels is None else labels
    if not traced(chosen):
        require(np.isin(chosen, range(classes)).all(), f"labels must be indices from 0 to {classes - 1}")
    return generate(
        signal_set,
        jax.random.split(signal_key, count),
        _for_each(chosen, jnp.int32, count, "labels", "one label"),
        _for_each(snr_db, jnp.float32, count, "snr_db", "one SNR, a tuple (low, high)"),
        tuple(impairments),
    )


def _for_each(values: ArrayLike, dtype: DTypeLike, count: int, name: str, shared: str) -> Array:
    """`values` as `[count]`. `shared` names the forms that serve every signal."""
    values = jnp.asarray(values, dtype)
    require(
        values.shape in ((), (1,), (count,)),
        f"{name} has shape {values.shape}: give {shared} or an array of {count}, one for each signal",
    )
    return jnp.broadcast_to(values, (count,))
