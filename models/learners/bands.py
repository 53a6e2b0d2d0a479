"""Choosing a few of a spectrum's bands. A choice is judged by least squares on grouped folds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...engine.kernel import kernel
from .folds import Data
from .transforms import Standardise

MAX_CANDIDATES = 400  # A finer spectrum offers only every second or third band.
SPA_LENGTH = 10
FROGS, MEMEPLEXES, SHUFFLES, STEPS, PATIENCE, FEWEST, MOST = 300, 15, 200, 30, 20, 10, 20


class Chosen(NamedTuple):
    columns: np.ndarray
    rmse: float
    """On the folds that chose them, so it flatters."""


@kernel("f8(f8[:,:,::1], i8[::1])")
def _error(products: np.ndarray, bands: np.ndarray) -> float:
    """The held-out sum of squares, from cross-products (column, column, training or held-out side of each fold).

    The trait is the last column. All folds are solved side by side, by Cholesky's method.
    """
    n, folds, trait = len(bands), products.shape[2] // 2, len(products) - 1
    lower, weights = np.empty((n + 1, n, folds)), np.empty((n + 1, folds))
    for i in range(n + 1):
        for j in range(min(i + 1, n)):
            for f in range(folds):
                rest = products[bands[i] if i < n else trait, bands[j], f]
                for k in range(j):
                    rest -= lower[i, k, f] * lower[j, k, f]
                lower[i, j, f] = np.sqrt(max(rest, 0) + 1e-7) if i == j else rest / lower[j, j, f]
    weights[n], total = -1, 0.0
    for i in range(n - 1, -1, -1):
        for f in range(folds):
            rest = lower[n, i, f]
            for k in range(i + 1, n):
                rest -= lower[k, i, f] * weights[k, f]
            weights[i, f] = rest / lower[i, i, f]
    for i in range(n + 1):
        for j in range(i + 1):
            pair = products[bands[i] if i < n else trait, bands[j] if j < n else trait]
            for f in range(folds):
                total += (1 if i == j else 2) * weights[i, f] * weights[j, f] * pair[folds + f]
    return total


@kernel()
def _drawn(count: int, fewest: int, most: int) -> np.ndarray:
    frog = np.zeros(count, np.bool_)
    frog[np.random.permutation(count)[: np.random.randint(fewest, most + 1)]] = True
    return frog


@kernel()
def _leap(frog: np.ndarray, leader: np.ndarray, fewest: int, most: int) -> np.ndarray:
    """The frog with the leader's state on a random share of the bands where they differ."""
    share, new = np.random.random(), frog.copy()
    for band in range(len(new)):
        if new[band] != leader[band] and np.random.random() < share:
            new[band] = leader[band]
    while not fewest <= new.sum() <= most:
        new[np.random.randint(len(new))] = new.sum() < fewest
    return new


@kernel("i8[::1](f8[:,:,::1], i8, i8, i8)")
def _leaping_frogs(products: np.ndarray, fewest: int, most: int, seed: int) -> np.ndarray:
    np.random.seed(seed)
    count = len(products) - 1
    frogs, errors = np.empty((FROGS, count), np.bool_), np.empty(FROGS)
    for i in range(FROGS):
        frogs[i] = _drawn(count, fewest, most)
        errors[i] = _error(products, np.flatnonzero(frogs[i]))
    record, waited = errors.min(), 0
    for _ in range(SHUFFLES):
        order = np.argsort(errors)
        for memeplex in range(MEMEPLEXES):
            members = order[memeplex::MEMEPLEXES]
            for _ in range(STEPS):
                own = errors[members]
                worst, leaders = members[own.argmax()], (members[own.argmin()], errors.argmin())
                for attempt in range(3):
                    new = (
                        _leap(frogs[worst], frogs[leaders[attempt]], fewest, most)
                        if attempt < 2
                        else _drawn(count, fewest, most)
                    )
                    error = _error(products, np.flatnonzero(new))
                    if error < errors[worst] or attempt == 2:
                        frogs[worst], errors[worst] = new, error
                        break
        record, waited = (errors.min(), 0) if errors.min() < record * (1 - 1e-9) else (record, waited + 1)
        if waited == PATIENCE:
            break
    return np.flatnonzero(frogs[errors.argmin()])


def _sfla(products: np.ndarray, x: np.ndarray, seed: int) -> np.ndarray:
    """The shuffled frog-leaping algorithm (Eusuff and Lansey 2003)."""
    return _leaping_frogs(products, min(FEWEST, x.shape[1] // 2), min(MOST, x.shape[1]), seed)


def _spa(products: np.ndarray, x: np.ndarray, seed: int) -> np.ndarray:
    """The successive projections algorithm (Araújo et al. 2001): from each band, add the least redundant next one."""
    gram, chains = x.T @ x, []
    for start in range(len(gram)):
        chain, explained = [start], np.zeros((0, len(gram)))
        while (
            len(chain) <= SPA_LENGTH
            and (rest := gram[chain[-1]] - explained[:, chain[-1]] @ explained)[chain[-1]] > 1e-8
        ):
            chains.append(np.array(chain))
            explained = np.vstack([explained, rest / np.sqrt(rest[chain[-1]])])
            chain.append(int((gram.diagonal() - (explained**2).sum(axis=0)).argmax()))
    return np.sort(min(chains, key=lambda chain: _error(products, chain), default=np.arange(1)))


SEARCHES: dict[str, Callable[[np.ndarray, np.ndarray, int], np.ndarray]] = {"sfla": _sfla, "spa": _spa}


def choose_bands(data: Data, columns: np.ndarray, method: str, stages: np.ndarray | None = None) -> Chosen:
    """With `stages`, each gets its own fit, so that a band counts even if its meaning changes between them."""
    columns = columns[:: -(-len(columns) // MAX_CANDIDATES)]
    x = Standardise.fit(data.x[:, columns]).apply(data.x[:, columns])
    both, folds = np.column_stack([x, data.y]), data.folds()
    stages = np.zeros(len(x), int) if stages is None else stages
    cases = np.unique(np.column_stack([stages, folds]), axis=0)
    products = np.zeros((both.shape[1], both.shape[1], 2, len(cases)))
    for case, (stage, fold) in enumerate(cases):
        sides = (stages == stage) & (folds != fold), (stages == stage) & (folds == fold)
        for side, rows in enumerate(sides if sides[0].any() else ()):
            centred = both[rows] - both[sides[0]].mean(axis=0)
            products[..., side, case] = centred.T @ centred
    flat = products.reshape(*products.shape[:2], -1)
    bands = SEARCHES[method](flat, x, data.seed)
    return Chosen(columns[bands], float(np.sqrt(max(_error(flat, bands), 0) / len(x))))
