"""The experiments and tables of PVC's supplement."""
