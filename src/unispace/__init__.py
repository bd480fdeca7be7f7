"""Rank deep-clustering runs without labels, in one unified embedding space.

The names exported here are the public interface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unispace.base.errors import InputError, UnispaceWarning

if TYPE_CHECKING:
    from unispace.api import rank
    from unispace.embedding.estimator import UnifiedEmbedding
    from unispace.search import ClusterSearch
    from unispace.selection.result import Ranking

__all__ = ["ClusterSearch", "InputError", "Ranking", "UnifiedEmbedding", "UnispaceWarning", "rank"]
__version__ = "0.2.0"

# Imported on first use, so that `unispace --help` and short jobs do not wait for numba and scikit-learn.
_LAZY_MODULES = {
    "ClusterSearch": "unispace.search",
    "Ranking": "unispace.selection.result",
    "UnifiedEmbedding": "unispace.embedding.estimator",
    "rank": "unispace.api",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return getattr(import_module(_LAZY_MODULES[name]), name)
    raise AttributeError(f"module 'unispace' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
