"""What can be built for a given number of samples, decided before any work."""

from unispace.base.errors import InputError
from unispace.base.limits import MAX_GRAPH_SAMPLES, require_memory
from unispace.embedding.affinity import neighbour_count
from unispace.embedding.objective import lane_count
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.tsne import ALL_PAIRS, engine_for

MIN_SAMPLES = 4
PRUNE_ABOVE = 20_000
_PRUNED_ROW_PER_NEIGHBOUR = 2
# Samples^2 x (dimension + a pair's fixed cost) at which t-SNE over all pairs takes hours on two cores.
_ALL_PAIRS_BUDGET = 2e11
_FIXED_COST = 18


def largest_n(settings: SpaceSettings) -> int:
    """The most samples that a unified space with these settings takes."""
    if engine_for(MAX_GRAPH_SAMPLES, settings) != ALL_PAIRS:
        return MAX_GRAPH_SAMPLES
    affordable = (_ALL_PAIRS_BUDGET / (settings.dimension + _FIXED_COST)) ** 0.5
    return int(affordable / 1000) * 1000


def usable_perplexity(n_samples: int, settings: SpaceSettings) -> float:
    """The perplexity, lowered if there are too few samples: a sparse row needs three times as many neighbours."""
    if settings.method == "exact" and settings.perplexity < n_samples - 1:
        return float(settings.perplexity)
    return float(min(settings.perplexity, (n_samples - 1) / 3))


def row_limit(n_samples: int, perplexity: float) -> int | None:
    """The most entries that a row of the fused graph keeps, before it is made symmetric."""
    if n_samples <= PRUNE_ABOVE:
        return None
    return _PRUNED_ROW_PER_NEIGHBOUR * neighbour_count(perplexity, n_samples)


def require_feasible(n_samples: int, widths: list[int], settings: SpaceSettings) -> None:
    """Refuse a unified space of embeddings of these widths if it has too few samples, or would not fit or finish."""
    if n_samples < MIN_SAMPLES:
        raise InputError(f"a unified space needs at least {MIN_SAMPLES} samples; got {n_samples}")
    job = f"a unified space of {n_samples:,} samples and {len(widths)} embeddings"
    lanes = 16 * lane_count(n_samples) * n_samples * settings.dimension
    if settings.method == "exact":
        needed = 48 * n_samples**2 + 8 * n_samples * sum(widths)
        require_memory(needed + lanes, f"with method 'exact', {job}", "Use method 'auto'.")
    else:
        perplexity = usable_perplexity(n_samples, settings)
        entries = len(widths) * neighbour_count(perplexity, n_samples)
        fused_entries = min(entries, row_limit(n_samples, perplexity) or n_samples)
        needed = n_samples * (12 * entries + 32 * fused_entries + 24 * max(widths))
        require_memory(needed + lanes, job, "Use fewer samples or runs, or a lower perplexity.")
    if n_samples > largest_n(settings):
        raise InputError(
            f"with these settings a unified space of dimension {settings.dimension} takes at most "
            f"{largest_n(settings):,} samples; got {n_samples:,}. Use a sample of the rows. "
            "`unispace rank` draws one with --landmarks N."
        )
