from unispace.training.multiview import MatchingSettings, Model  # noqa: F401
