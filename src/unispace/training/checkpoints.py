"""A training's progress: its curves, and checkpoints from which a killed job goes on to the very same result.

torch is imported only to read or write a checkpoint, as some stages do without it.
"""

import io
import logging
import pickle
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from unispace.io.files import atomic_path

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2


class Curves(dict[str, list[float]]):
    """One value an epoch, by a title such as "pretraining: loss", in the order in which they began."""

    def record(self, phase: str, epoch: int, **values: float) -> None:
        """Add an epoch's values to their curves, and to the log."""
        named = {name.replace("_", " "): float(value) for name, value in values.items()}
        for name, value in named.items():
            self.setdefault(f"{phase}: {name}", []).append(value)
        logger.info("%s, epoch %d: %s", phase, epoch, ", ".join(f"{name} {value:.5g}" for name, value in named.items()))


class Stateful(Protocol):
    """A network, an optimiser, or `Values`."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state_dict: dict[str, Any], /) -> object: ...


class Values(dict[str, Any]):
    """Tensors and numbers that a loop carries from one epoch to the next."""

    def state_dict(self) -> dict[str, Any]:
        return dict(self)

    def load_state_dict(self, state_dict: dict[str, Any], /) -> None:
        self.update(state_dict)


def _read(path: Path) -> dict[str, Any]:
    """The saved state, or nothing if training has to start from its beginning."""
    if not path.exists():
        return {}
    import torch

    try:
        saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
        logger.warning("%s cannot be read, so training starts anew", path)
        return {}
    if saved["format_version"] != FORMAT_VERSION:
        logger.warning("%s is from another version of unispace, so training starts anew", path)
        return {}
    return saved


class Checkpoints:
    """Counts a training's epochs, and saves its state, random numbers and curves at intervals."""

    def __init__(self, path: Path, interval_seconds: float, curves: Curves) -> None:
        self._path = path
        self._interval = interval_seconds
        self._curves = curves
        self._saved = _read(path)
        self._last_written = time.monotonic()

    def resumes(self, phase: str) -> bool:
        """Whether the training was stopped in this phase. If so, the phases before it are to be skipped."""
        return bool(self._saved.get("phase") == phase)

    def epochs(self, phase: str, count: int, **parts: Stateful) -> Iterator[int]:
        """The epochs still to do, counted from 1. `parts` is all that changes in them, and is restored in place."""
        done = self._restore(parts) if self.resumes(phase) else 0
        for epoch in range(done + 1, count + 1):
            yield epoch
            if time.monotonic() - self._last_written >= self._interval:
                self._write(phase, epoch, parts)

    def _restore(self, parts: dict[str, Stateful]) -> int:
        import torch

        saved = self._saved
        for name, part in parts.items():
            part.load_state_dict(saved["parts"][name])
        self._curves.update(saved["curves"])
        torch.set_rng_state(saved["random"])
        if saved["gpu_random"] is not None and torch.cuda.is_available():
            torch.cuda.set_rng_state(saved["gpu_random"])
        logger.info("resuming %s after epoch %d", saved["phase"], saved["epoch"])
        return int(saved["epoch"])

    def _write(self, phase: str, epoch: int, parts: dict[str, Stateful]) -> None:
        import torch

        state = {
            "format_version": FORMAT_VERSION,
            "phase": phase,
            "epoch": epoch,
            "parts": {name: part.state_dict() for name, part in parts.items()},
            "curves": dict(self._curves),
            "random": torch.get_rng_state(),
            "gpu_random": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,  # type: ignore[no-untyped-call]
        }
        content = io.BytesIO()  # torch's own writer hides a full disk behind an obscure error
        torch.save(state, content)
        with atomic_path(self._path) as scratch:
            scratch.write_bytes(content.getbuffer())
        self._last_written = time.monotonic()
