from unispace.training.contract import Recipe  # noqa: F401
