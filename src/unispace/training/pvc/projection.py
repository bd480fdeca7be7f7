from unispace.training.multiview.alignment import Schedule, relax  # noqa: F401
