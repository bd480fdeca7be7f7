"""Moved to `outline`."""

from unispace.experiment.outline import Variant, all_variants, main_variant

__all__ = ["Variant", "all_variants", "main_variant"]
