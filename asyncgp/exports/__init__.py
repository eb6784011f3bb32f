"""A formula as source for other programs."""

from asyncgp.exports._export import export

__all__ = ["export"]
