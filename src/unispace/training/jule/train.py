from unispace.training.images.jule import _Learner  # noqa: F401
