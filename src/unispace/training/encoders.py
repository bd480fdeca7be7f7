"""Texts and photos as the features that a pretrained model gives them. No code or pickle of a model is ever loaded."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.schema import digest
from unispace.base.workers import Progress, blocks, no_progress
from unispace.datasets.images import decode_image, unit_range, with_channels
from unispace.datasets.samples import DataSource, Samples
from unispace.io.files import atomic_path, checksum, file_errors, write_text

logger = logging.getLogger(__name__)

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
IMAGE_MODEL = "facebook/dinov2-small"
HOW_TO_INSTALL = "Install unispace with the extra: '.[encoders]'."
_PLAIN_FILES = ["*config.json", "*token*.json", "vocab.*", "merges.txt", "*.model", "model*safetensors*"]
_POOLING_FILE = "1_Pooling/config.json"
_STORED_AT_ONCE = 256
_RUN_AT_ONCE = 16
_MOST_TOKENS = 512


def has_encoders() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def require_encoders() -> None:
    if not has_encoders():
        raise InputError(f"a pretrained model needs the packages torch and transformers. {HOW_TO_INSTALL}")


def encoded(
    samples: Samples,
    store: Path | None,
    revisions: Mapping[str, str] | None = None,
    device: str = "auto",
    tell: Callable[[str], None] = logger.info,
    progress: Progress = no_progress,
) -> Samples:
    """The samples with the features of each model in their source's `encoder`, side by side, in rows of length 1.

    Each finished batch is kept in `store`, under its content. `revisions` name the models' versions, by default
    those that the store has used so far, or else the newest. Samples without an encoder come back as they are.
    """
    source = DataSource.model_validate(samples.source or {})
    if not source.encoder:
        return samples
    assert samples.items is not None
    items, copies = np.unique(np.array(samples.items, dtype=object), return_inverse=True)
    notes = list(samples.notes or ())
    parts, columns, used = [], [], {}
    for name in source.encoder:
        folder = store and store / "encodings" / digest(checksum(Path(name)) if Path(name).is_dir() else name)
        encoder = _Encoder(name, source.text is not None, (revisions or {}).get(name), folder, device, tell)
        features, is_cut = encoder.features(items.tolist(), progress)
        parts.append(features[copies])
        columns += [f"{name} #{number}" for number in range(features.shape[1])]
        used[name] = encoder.revision
        if n_cut := is_cut[copies].sum():
            notes.append(f"{n_cut:,} of the {len(copies):,} texts are longer than {name} reads, and were cut short.")
    return replace(
        samples,
        data=np.hstack(parts) / np.float32(np.sqrt(len(parts))),
        columns=np.array(columns, dtype=object),
        items=samples.items if source.text else None,
        source=(samples.source or {}) | {"revisions": used},
        read_as=[*(samples.read_as or ()), *(f"Encoded by {name}, revision {each}" for name, each in used.items())],
        notes=notes,
    )


def of_one_encoder(samples: Samples, name: str) -> Samples:
    """As if `name` had been their only encoder."""
    source = samples.source or {}
    if name not in (names := source.get("encoder", [])):
        raise InputError(f"the setting `encoder` is {name!r}, which is not in the data set's `encoder`")
    assert samples.columns is not None
    is_own = np.array([column.rpartition(" #")[0] == name for column in samples.columns])
    data = samples.data[:, is_own] * np.float32(np.sqrt(len(names)))
    return replace(samples, data=data, columns=samples.columns[is_own], source=source | {"encoder": [name]})


class _Encoder:
    """One model, which is fetched and loaded only if some batch is not in `folder` yet."""

    def __init__(
        self,
        name: str,
        reads_text: bool,
        revision: str | None,
        folder: Path | None,
        device: str,
        tell: Callable[[str], None],
    ) -> None:
        self._name, self._reads_text, self._folder, self._device, self._tell = name, reads_text, folder, device, tell
        record = folder and folder / "revision.txt"
        self._wanted = revision or (record.read_text() if record and record.is_file() else None)
        self.revision = checksum(Path(name)) if Path(name).is_dir() else self._wanted or self._files.name
        if revision not in (None, self.revision):
            raise InputError(f"{name}: has changed since the run was trained on its features")
        if record:
            write_text(record, self.revision)

    def features(self, items: list[str], progress: Progress) -> tuple[Array, Array]:
        """A row of length 1 for each text or image file, and whether the text was cut short."""
        order = np.argsort(list(map(len, items)), kind="stable")  # texts of like lengths need little padding
        found = []
        for rows in blocks(len(items), _STORED_AT_ONCE):
            batch = [items[row] for row in order[rows]]
            content = batch if self._reads_text else [checksum(Path(file)) for file in batch]
            file = self._folder and self._folder / f"{digest(self.revision, content)}.npz"
            if file and file.is_file():
                with file_errors(file), np.load(file) as stored:
                    found.append((stored["features"], stored["is_cut"]))
                continue
            pieces = []
            for piece in blocks(len(batch), _RUN_AT_ONCE):
                pieces.append(self._run(batch[piece]))
                progress("Encoding", rows.start + piece.stop, len(items))
            features, is_cut = map(np.concatenate, zip(*pieces, strict=True))
            found.append((features, is_cut))
            if file:
                with atomic_path(file) as scratch:
                    np.savez(scratch, features=features, is_cut=is_cut)
        features, is_cut = (np.concatenate(parts)[np.argsort(order)] for parts in zip(*found, strict=True))
        return features, is_cut

    @cached_property
    def _files(self) -> Path:
        """The model's folder. That of a download is named after its revision."""
        require_encoders()
        if Path(self._name).is_dir():
            return Path(self._name)
        from huggingface_hub import snapshot_download

        self._tell(f"Fetching the model {self._name} from Hugging Face, unless it is in your cache.")
        try:
            return Path(snapshot_download(self._name, revision=self._wanted, allow_patterns=_PLAIN_FILES))
        except Exception as error:  # of whichever HTTP library the hub's client has
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{self._name}: is not a folder, and cannot be fetched as a model: {cause}") from error

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        """What prepares its input, and the network."""
        folder = self._files
        import torch
        import transformers

        transformers.logging.disable_progress_bar()
        try:
            kind = transformers.AutoTokenizer if self._reads_text else transformers.AutoImageProcessor
            network = transformers.AutoModel.from_pretrained(
                folder, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
            )
            if network.main_input_name != ("input_ids" if self._reads_text else "pixel_values"):
                raise ValueError("it takes another kind of input")
            prepare = kind.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"{self._name}: cannot be used as a model of {'texts' if self._reads_text else 'images'}: {cause}. "
                "It needs weights in the safetensors format, and no code of its own."
            ) from error
        network = network.get_encoder() if network.config.is_encoder_decoder else network
        uses_gpu = self._device == "cuda" or (self._device == "auto" and torch.cuda.is_available())
        return prepare, network.to("cuda" if uses_gpu else "cpu").eval()

    def _setting(self, file: str, key: str) -> Any:
        """As the library sentence-transformers records it."""
        path = self._files / file
        return json.loads(path.read_bytes()).get(key) if path.is_file() else None

    def _run(self, items: list[str]) -> tuple[Array, Array]:
        prepare, network = self._model
        import torch

        is_cut = np.zeros(len(items), bool)
        with torch.inference_mode():
            if self._reads_text:
                limit = self._setting("sentence_bert_config.json", "max_seq_length")
                limit = limit or min(prepare.model_max_length, _MOST_TOKENS)
                prepare.pad_token = prepare.pad_token or prepare.eos_token
                is_cut[:] = [
                    len(ids) > limit for ids in prepare(items, truncation=True, max_length=limit + 1).input_ids
                ]
                tokens = prepare(items, truncation=True, max_length=limit, padding=True, return_tensors="pt")
                states = network(**tokens.to(network.device)).last_hidden_state
                takes_first = self._setting(_POOLING_FILE, "pooling_mode_cls_token") or (
                    self._setting(_POOLING_FILE, "pooling_mode") == "cls"
                )
                features = states[:, 0] if takes_first else (states * tokens.attention_mask[..., None]).sum(dim=1)
            else:
                states = network(**prepare(list(map(_photo, items)), return_tensors="pt").to(network.device))
                states = states.last_hidden_state
                features = states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3))  # a transformer's, or a CNN's
            return torch.nn.functional.normalize(features).cpu().numpy(), is_cut


def _photo(file: str) -> Image.Image:
    """Upright, in colour, with 8 bits."""
    with file_errors(file):
        image = decode_image(Path(file))
    pixels = image.pixels if image.bits == 8 else unit_range(image.pixels, np.percentile(image.pixels, [0, 100]))
    pixels = with_channels(pixels[None], 3)[0]
    if len(pixels) != 3:
        raise InputError(f"{file}: has {len(pixels)} channels, and a pretrained model takes grey or colour images")
    return Image.fromarray((255 * pixels).round().astype(np.uint8).transpose(1, 2, 0))
