"""A model of a loss on bit strings: a weighted sum of Walsh terms, each the parity of a few bits."""

import itertools
import math

import numpy as np
from scipy import linalg

from asyncgp._jit._compile import Array

# Terms share a prior in groups. Group s has all those that span s neighbouring bits, and group 0 those found elsewhere.
GROUPS = 8
FIRST_PENALTY, LEAST_PENALTY, MOST_PENALTY = 10.0, 1e-4, 1e6
_MOST_TERMS, _TERMS_FOR_A_SCORE = 1200, 2
# Terms that are picked for fitting well would soon fit anything, so they need many more scores.
MOST_FOUND, _SCORES_FOR_A_FOUND_TERM = 300, 6
_EXTENDED, _SHORTLIST = 200, 96
_TO_JOIN, _TO_STAY = 12.0, 6.0  # in squared standard errors
_LEAST_NOISE = 1e-7
_MOST_STEPS = 16


def _signs(strings: Array, terms: Array) -> Array:
    """1 where a string has an even number of a term's bits, and otherwise -1."""
    counts = np.asarray(strings, np.float32) @ np.asarray(terms, np.float32).T
    signs: Array = (1 - 2 * (counts.astype(np.int16) & 1)).astype(np.float32)
    return signs


def _spanning(span: int, length: int) -> Array:
    """Every term whose first and last bits are the ends of `span` neighbours."""
    shapes = [shape for shape in itertools.product((False, True), repeat=span) if shape[0] and shape[-1]]
    terms = np.zeros((length - span + 1, len(shapes), length), bool)
    for start, block in enumerate(terms):
        block[:, start : start + span] = shapes
    return terms.reshape(-1, length)


def _grouped_terms(found: Array, scores: int) -> list[Array]:
    """Single bits, the wider spans for which there is room, and the found terms that none of those covers."""
    length, room = found.shape[1], min(_MOST_TERMS, _TERMS_FOR_A_SCORE * scores) - len(found)
    groups = [_spanning(1, length)]
    for span in range(2, min(length + 1, GROUPS)):
        if sum(map(len, groups)) + (length - span + 1) * 2 ** (span - 2) > room:
            break
        groups.append(_spanning(span, length))
    spans = length - found.argmax(axis=1) - found[:, ::-1].argmax(axis=1)
    return [found[spans > len(groups)], *groups]


def _standardised(costs: Array) -> Array:
    targets: Array = costs / (np.abs(costs).max() or 1.0)
    targets -= targets.mean()
    return targets / (np.abs(targets).max() or 1.0)


class WalshModel:
    """Bayesian ridge regression. It depends on its arguments alone, so a resumed run can fit it again."""

    def __init__(self, strings: Array, costs: Array, found: Array, penalties: Array) -> None:
        groups = _grouped_terms(found, len(strings))
        self._terms, self._groups = np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups)))
        self._strings, self._masks = strings, self._terms.astype(np.float32)

        signs = _signs(strings, self._masks)
        means = signs.mean(axis=0, dtype=float)
        gram = signs.T @ signs - np.outer(len(signs) * means, means)  # the product is whole, so float32 is exact
        gram[np.diag_indices_from(gram)] += penalties[self._groups]
        # The inverse of `gram` is root.T @ root.
        root = linalg.lapack.dtrtri(linalg.cholesky(gram.T, lower=True, check_finite=False), lower=True)[0]
        self._design, self._root = signs - means, root

        targets = _standardised(costs)
        self._weights = (root @ (targets @ self._design)) @ root
        self._residuals = targets - self._design @ self._weights
        self._variances = np.einsum("ij,ij->j", root, root)
        self._freedoms = np.maximum(1 - self._variances * penalties[self._groups], 0)
        spare = max(1, len(signs) - 1 - self._freedoms.sum())
        self._noise = max(self._residuals @ self._residuals / spare, _LEAST_NOISE)
        self._spread = (math.sqrt(self._noise) * root).astype(np.float32)
        # Whether flipping one term's bits changes another's sign.
        self._changes = (_signs(self._masks, self._masks) < 0).astype(np.float32)

    def next_penalties(self) -> Array:
        """One of MacKay's steps towards the priors that make the scores likeliest."""
        freedoms, squares = (np.bincount(self._groups, each, GROUPS) for each in (self._freedoms, self._weights**2))
        penalties = np.full(GROUPS, FIRST_PENALTY)
        for group in range(GROUPS):
            if squares[group] > 1e-30:
                penalties[group] = self._noise * freedoms[group] / squares[group]
            elif group > 1:
                penalties[group] = 2 * penalties[group - 1]
        return penalties.clip(LEAST_PENALTY, MOST_PENALTY)

    def next_found(self) -> Array:
        """The found terms that still matter, and then new ones that would, wherever their bits lie."""
        strengths = self._weights**2 / (self._noise * self._variances)
        strongest = np.argsort(-strengths, kind="stable")
        kept = strongest[(self._groups[strongest] == 0) & (strengths[strongest] > _TO_STAY)]
        trials = self._promising(self._terms[strongest[:_EXTENDED]])
        signs = _signs(self._strings, trials).astype(float)
        signs -= signs.mean(axis=0)
        unexplained = (signs**2).sum(axis=0) - ((self._root @ (self._design.T @ signs)) ** 2).sum(axis=0)
        gains = (self._residuals @ signs) ** 2 / (self._noise * np.maximum(unexplained, 1e-3))
        best = np.argsort(-gains, kind="stable")
        found = np.concatenate([self._terms[kept], trials[best[gains[best] > _TO_JOIN]]])
        return found[: min(MOST_FOUND, len(signs) // _SCORES_FOR_A_FOUND_TERM)]

    def _promising(self, stems: Array) -> Array:
        """The new terms, one bit away from a stem, that go most closely with the residuals."""
        by_bit = (self._residuals[:, None] * np.where(self._strings, -1, 1)).astype(np.float32)
        promise = np.abs(_signs(self._strings, stems).T @ by_bit)
        stem, bit = np.unravel_index(np.argsort(-promise, axis=None, kind="stable")[:_SHORTLIST], promise.shape)
        trials, known = stems[stem], set(map(bytes, self._terms))
        trials[np.arange(len(trials)), bit] ^= True
        new = {bytes(term): place for place, term in enumerate(trials) if term.any() and bytes(term) not in known}
        return trials.take(np.fromiter(new.values(), int), axis=0)

    def lowest_near(self, starts: Array, doubt: float, random: np.random.Generator) -> Array:
        """The best end of a descent from each start, on weights drawn with `doubt` times the posterior's spread."""
        draw = random.standard_normal(len(self._weights), np.float32) @ self._spread
        parts = (self._weights + doubt * draw).astype(np.float32) * _signs(starts, self._masks)
        return min(map(self._descended, starts, parts), key=lambda end: end[0])[1]

    def _descended(self, bits: Array, parts: Array) -> tuple[float, Array]:
        """A step flips all the bits of one term, so bits that act together move together."""
        gains = self._changes @ parts
        for _ in range(_MOST_STEPS):
            if gains[term := gains.argmax()] <= 1e-6:
                break
            bits, changed = bits ^ self._terms[term], np.flatnonzero(self._changes[term])
            parts[changed] *= -1
            gains += 2 * parts[changed] @ self._changes[changed]
        return parts.sum(), bits
