"""Moved to io.anndata_files."""

from unispace.io.anndata_files import AnnDataFile, from_object, is_anndata

__all__ = ["AnnDataFile", "from_object", "is_anndata"]
