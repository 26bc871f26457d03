"""Tells when a signal is on, from its power sample by sample."""

import math

import numpy as np

Span = tuple[int, int]

_SWITCH_COST = 12.0  # nats; noise does not gather the evidence for two switches
_DYNAMIC_RANGE = 30.0  # what is this far below a signal is quiet, however far below
_WEAKEST_RIVAL = 0.01  # of the strongest span's energy
_LEAST_CONTRAST = 1.7  # smaller steps in power are ripple


def loud_spans(power: np.ndarray) -> list[Span]:
    """The stretches of raised power, or all of `power` if no part is certainly quieter."""
    guesses = _guess_levels(power)
    evidence, spans = max((_fit(power, *levels) for levels in guesses), default=(0, []))
    return spans if evidence > 0 else [(0, len(power))]


def without_tails(power: np.ndarray, spans: list[Span]) -> list[Span]:
    """Takes from each span the ringing, leakage and whatever else is far below the signal in it."""
    kept = []
    for start, stop in spans:
        loud = float(power[start:stop].mean())
        parts = loud and _likeliest(power[start:stop], loud, loud / _DYNAMIC_RANGE / 2, ends_cost=2)
        for first, last in parts or [(0, stop - start)]:
            # A filter blurs an edge evenly about the place where it has half the amplitude.
            part = power[start + first : start + last]
            risen = part >= part.mean() / 4
            rise = int(risen.argmax()) if start + first > 0 else 0
            fall = int(risen[::-1].argmax()) if start + last < len(power) else 0
            kept.append((start + first + rise, start + last - fall))
    return kept


def without_clicks(power: np.ndarray, spans: list[Span]) -> list[Span]:
    """Beside the strongest span, one with far less energy is a click or an echo."""
    energies = [power[start:stop].sum() for start, stop in spans]
    least = _WEAKEST_RIVAL * max(energies)
    return [span for span, energy in zip(spans, energies, strict=True) if energy >= least]


def runs_of(mask: np.ndarray, wraps: bool = False) -> list[Span]:
    """Where it is true. A run that `wraps` around the end stops past it."""
    runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
    if wraps and len(runs) > 1 and mask[0] and mask[-1]:
        beyond = runs.pop(0)[1]
        runs[-1][1] += beyond
    return [(first, last) for first, last in runs]


def union(spans: np.ndarray) -> np.ndarray:
    """`[spans, 2]` in order, with those that overlap joined."""
    starts, stops = spans[np.argsort(spans[:, 0])].T
    stops = np.maximum.accumulate(stops)
    is_first = np.concatenate([[True], starts[1:] > stops[:-1]])
    return np.stack([starts[is_first], stops[np.roll(is_first, -1)]], 1)


def time_within(spans: np.ndarray, others: np.ndarray) -> float:
    """The share of the time of `spans` that `others` cover."""
    own, theirs, both = (
        np.diff(union(each)).sum() for each in (spans, others, np.concatenate([spans, others]))
    )
    return float((own + theirs - both) / max(own, 1))


def _guess_levels(power: np.ndarray) -> list[tuple[float, float]]:
    """Loud and quiet, as seen through the shortest and the longest average that shows a difference."""
    guesses = []
    for size in (16, 64, 512, 8192):
        if 2 * size <= len(power):
            means = pooled(power, min(size, max(1, len(power) // 4)))
            low, high = float(np.quantile(means, 0.01)), float(means.max())
            if high > low * max(_LEAST_CONTRAST, math.exp(6 / math.sqrt(size))):
                guesses.append((high, max(low, high / 1e4)))
    return guesses[:1] + guesses[1:][-1:]


def _fit(power: np.ndarray, loud: float, quiet: float) -> tuple[float, list[Span]]:
    """The spans and the evidence for them. They and the two levels are refined from each other."""
    total = power.sum(dtype=float)
    spans: list[Span] = []
    for _ in range(3):
        # Against the full contrast, a signal would drown any weaker one.
        latest = _likeliest(power, min(loud, _DYNAMIC_RANGE * quiet), quiet)
        inside = sum(stop - start for start, stop in latest)
        outside = len(power) - inside
        if not (inside and outside):
            return (float(inside > 0 and loud > _DYNAMIC_RANGE * quiet), latest)
        if latest == spans:
            break
        spans = latest
        loud = sum(power[start:stop].sum(dtype=float) for start, stop in spans) / inside
        quiet = max((total - inside * loud) / outside, loud / 1e4)
        if loud < _LEAST_CONTRAST * quiet:
            return 0.0, []
    overall = (inside * loud + outside * quiet) / len(power)
    evidence = inside * math.log(overall / loud) + outside * math.log(overall / quiet)
    return evidence - 2 * _SWITCH_COST, spans


def _likeliest(
    power: np.ndarray, loud: float, quiet: float, ends_cost: float = _SWITCH_COST / 2
) -> list[Span]:
    """Viterbi's path between Gaussian noise at two levels. It takes `ends_cost` to be quiet at either end."""
    scores = power * (1 / quiet - 1 / loud) - math.log(loud / quiet)
    scores[0] += ends_cost
    scores[-1] += ends_cost
    return [(start, stop) for start, stop in likeliest_spans(scores).tolist()]


def likeliest_spans(scores: np.ndarray) -> np.ndarray:
    """`[spans, 2]`: where a signal is on, from each sample's log likelihood ratio for that."""
    lead = _clipped_cumsum(scores, _SWITCH_COST)
    # Each sample takes the state of the next one at which the lead is decisive.
    decisive = np.abs(lead) >= _SWITCH_COST
    decisive[-1] = True
    places = np.flatnonzero(decisive)
    states = np.concatenate([[False], lead[places] > 0, [False]])
    edges = np.concatenate([[0], places + 1])[np.flatnonzero(np.diff(states))]
    return edges.reshape(-1, 2)


def _clipped_cumsum(steps: np.ndarray, limit: float) -> np.ndarray:
    """A running sum from 0 that is held within ±`limit`, in √n vector operations rather than n."""
    side = math.isqrt(len(steps) // 8) + 1
    # A step beyond the whole range has the same effect as that range, and cannot swamp the sums.
    padded = np.concatenate([steps.clip(-2 * limit, 2 * limit), np.zeros(-len(steps) % side, steps.dtype)])
    columns = np.ascontiguousarray(padded.reshape(-1, side).T)
    # Along a row, any walk is its plain sum, kept between the walks from the lowest and the highest start.
    bounds = np.empty((side, 2, columns.shape[1]), steps.dtype)
    walks = np.array([[-limit], [limit]], steps.dtype)
    for column, bound in zip(columns, bounds, strict=True):
        walks = np.minimum(np.maximum(walks + column, -limit), limit, out=bound)
    sums = columns.cumsum(0)
    starts = [0.0]
    for total, low, high in zip(sums[-1].tolist(), *bounds[-1].tolist(), strict=True):
        starts.append(min(max(starts[-1] + total, low), high))
    sums += np.array(starts[:-1], steps.dtype)
    return np.minimum(np.maximum(sums, bounds[:, 0]), bounds[:, 1]).T.ravel()[: len(steps)]


def pooled(values: np.ndarray, size: int) -> np.ndarray:
    """The means of whole groups of `size` along the first axis."""
    groups = values[: len(values) // size * size].reshape(-1, size, *values.shape[1:])
    return np.einsum("ij...->i...", groups) / size
