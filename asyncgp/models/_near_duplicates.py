"""Rows whose inputs are nearly the same, such as repeated readings of one specimen."""

import numpy as np

from asyncgp._jit._compile import Array

# Near-duplicates are at least so many times closer to each other than to any other row. Among rows that are scattered
# along one line, chance does that to a quarter of them, and to far fewer where there are several inputs.
_CLOSER, _LEAST_SHARE = 5.0, 0.5
_FEWEST_ROWS = 40  # for that share to be beyond chance
MOST_ROWS = 5000  # a formula has too few constants to learn the noise of more
_MOST_COLUMNS, _ROWS_PROBED = 64, 100


def _counts(distances: Array) -> Array:
    """How many near-duplicates each row has, from its distances to itself and then to its nearest neighbours."""
    is_last = distances[:, 2:] > _CLOSER * distances[:, 1:-1]
    return np.asarray((is_last * np.arange(1, is_last.shape[1] + 1)).max(axis=1))


def clusters_of(points: Array, fewest: int) -> Array:
    """A number for each of these distinct rows. Near-duplicates share one, if most rows have any.

    fewest: of the clusters, which limits how large one can be.
    """
    rows, points = len(points), points[:, :_MOST_COLUMNS]
    if rows < _FEWEST_ROWS:
        return np.arange(rows)
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    points = points / abs(points).max(axis=0)  # so that no square overflows
    tree, neighbours = KDTree(points / points.std(axis=0)), rows // fewest + 1
    probed = np.random.default_rng(0).permutation(tree.data)[:_ROWS_PROBED]
    if np.mean(_counts(tree.query(probed, neighbours)[0]) > 0) < _LEAST_SHARE:
        return np.arange(rows)
    distances, nearest = tree.query(tree.data, neighbours)
    row, place = np.nonzero(np.arange(neighbours) <= _counts(distances)[:, np.newaxis])
    links = coo_array((np.ones(len(row)), (row, nearest[row, place])), (rows, rows))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])
