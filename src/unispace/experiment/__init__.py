"""Experiments: the config, the runs that it plans, their scores, and the runs chosen."""
