from unispace.training.multiview import PvcSettings  # noqa: F401
