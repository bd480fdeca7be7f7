"""The tables and figures of the paper on the unified embedding."""
