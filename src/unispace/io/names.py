"""What names say: the role of a column or an array, the order of runs, and their settings."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from natsort import natsort_keygen

from unispace.base.errors import InputError, first_few

# The first name of each list is the documented one.
EMBEDDING_NAMES = ("embedding", "embeddings", "z", "latent", "features", "feature", "y_features")
LABEL_NAMES = ("labels", "label", "clusters", "cluster", "cluster_id", "partition", "y_pred", "prediction")
ID_NAMES = (
    *("ids", "id", "index", "name", "names", "obs_names", "barcode", "barcodes", "row.names", "rowname"),
    *("sample", "samples", "sample_id", "sample_ids", "cell", "cells", "cell_id"),
)
_OWNERS = (
    *("sample", "cell", "name", "user", "cust", "customer", "client", "patient", "subject", "participant", "person"),
    *("respondent", "student", "employee", "member", "account", "case", "record", "item", "product", "order", "row"),
)
_NUMBERING_WORDS = (
    *("#", "no", "nr", "num", "number", "code", "key", "serial"),
    *("idx", "mrn", "rownum", "identifier", "phone", "isbn"),
)
BATCH_NAMES = ("batch", "batches", "batch_id")

# These may as well name the true classes.
NEUTRAL_NAMES = ("labels", "label")
# In the order of preference.
TRUTH_NAMES = (
    *("truth", "y_true", "true_labels", "true_label", "ground_truth"),
    *(*NEUTRAL_NAMES, "class", "target", *LABEL_NAMES[2:], "y"),
)
_TOOL_NAMES = ("seurat_clusters", "leiden", "louvain", "topic", "kmeans")
PREDICTION_NAMES = ("y_pred", "prediction", "predictions", "pred", "preds", "predicted")
_CLUSTERING_METHODS = ("leiden", "louvain", "kmeans", "hdbscan", "dbscan", "mclust", "phenograph")
_METHOD_WORDS = frozenset(["snn", "gmm", *_CLUSTERING_METHODS, *PREDICTION_NAMES])
_CLUSTER_WORDS = frozenset(
    ["cluster", "clusters", "clustering", "partition", "community", "assignment", "assignments", "topic"]
)
_LABEL_WORDS = frozenset(["label", "labels", "id", "ids"])
_TRUTH_WORDS = frozenset(["true", "truth", "gt"])
_ANNOTATION_WORDS = _TRUTH_WORDS | {
    *("groundtruth", "gold", "known", "class", "classes", "target", "targets"),
    *("type", "types", "celltype", "celltypes"),
    *("batch", "batches", "meta", "metadata", "obs", "annotation", "annotations", "samples", "split", "fold", "folds"),
}
_CERTAINTY_WORDS = (
    *("probability", "probabilities", "prob", "proba", "confidence", "uncertainty", "membership"),
    *("silhouette", "distance", "outlier"),
)
_REDUCTION_METHODS = ("pca", "umap", "tsne", "sne", "scvi", "harmony", "lsi")
_REDUCTION_WORDS = frozenset(
    ["pc", "ic", "z", "dim", "emb", "embedding", "latent", "component", "factor", *_REDUCTION_METHODS]
)
# What pandas, R and Arrow call a row index that was saved, read back and saved again.
_SAVED_INDEX = re.compile(r"|index|level_0|unnamed:_0(\.\d+)?|\.\.\.1|__index_level_\d+__")
_SETTING = re.compile(r"([^\W\d_][^\W\d]*?)[=_.\- ]?(\d+(?:\.\d+)?(?:e[+-]?\d+)?)", re.IGNORECASE)
_natural = natsort_keygen()


def plain_name(name: str) -> str:
    """`Cell ID` and `cell_id` are the same name."""
    return name.strip().lower().replace(" ", "_")


def words(name: str) -> list[str]:
    """The words and numbers of a name, in lower case: `leiden_PCA30_0.5` gives leiden, pca, 30 and 0.5."""
    return re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", name.lower())


def placeholder(position: int) -> str:
    """The name of a column in a file without a header."""
    return f"column {position + 1}"


def is_placeholder(name: str) -> bool:
    return bool(re.fullmatch(r"column \d+", name))


def is_saved_index(name: str) -> bool:
    return bool(_SAVED_INDEX.fullmatch(plain_name(name)))


def is_id_name(name: str) -> bool:
    """A usual name for ids, such as `sample`, or one that says so."""
    return plain_name(name) in ID_NAMES or is_saved_index(name) or says_id(name)


def says_id(name: str) -> bool:
    """Such as `ID#`, `CellID`, `patient_id`, `userid` or `cell.barcode`, which no measurement is called."""
    word = rf"(?:^|[\W_])(?i:(?:{'|'.join(_OWNERS)})?id|uu?id|barcode)s?"
    match = re.search(rf"(?:{word}|[a-z]I[Dd]s?)\W*$|^(?i:id)[\W_]+[^\W\d]", name.strip())
    return bool(match) and not is_partition_name(name)


def suggests_id(name: str) -> bool:
    """Such as `No.`, `patient` or `Account number`, which only the values can confirm."""
    last = ([word for word in words(name) if word.isalpha()] or [name.strip()])[-1]
    ends_in_id = last.endswith("id") and not re.search("(?:ac|lip|flu|liqu|sol|hum|pa|val|rap|r|b|m|o|cov)id$", last)
    return ends_in_id or last in _NUMBERING_WORDS or plain_name(name) in _OWNERS


def indicated_partition(name: str) -> str | None:
    """For a column that may be one of a partition's one-hot columns, such as `cluster_3`, the partition's name."""
    match = re.fullmatch(r"(.+?)[_. ]?-?\d+", name) or re.fullmatch(r"([^_]+)_.+", name)
    return match[1] if match and is_partition_name(match[1]) else None


def is_partition_name(name: str) -> bool:
    """Such as `labels`, `seurat_clusters`, `leiden_0.5`, `RNA_snn_res.0.8` or `cluster_label`."""
    if plain_name(name) in LABEL_NAMES:
        return True
    letters = [word for word in words(name) if word.isalpha() and word not in _LABEL_WORDS]
    if not letters or _TRUTH_WORDS.intersection(letters) or letters[0] in ("n", "num", "is"):
        return False
    is_seurats = letters in (["res"], ["ident"])
    return letters[-1] in _CLUSTER_WORDS or is_seurats or bool(_METHOD_WORDS.intersection(letters))


def can_name_feature(name: str) -> bool:
    """Whether a name like a partition's could also be a measurement's, as `community` or the gene `SNN` could."""
    telling = {"cluster", "clusters", *_CLUSTERING_METHODS}
    is_seurats = {"snn", "res"} <= set(words(name))
    return plain_name(name) not in LABEL_NAMES and not is_seurats and not telling.intersection(words(name))


def is_truth_name(name: str) -> bool:
    """Such as `truth`, `y_true`, `class` or `target`."""
    return plain_name(name) in ("class", "target") or bool(_TRUTH_WORDS.intersection(words(name)))


def is_certainty_name(name: str) -> bool:
    """Such as `probability` or `outlier_score`, which clustering tools save beside each label."""
    return any(word in _CERTAINTY_WORDS for word in words(name)) and not is_reduction_name(name) and name[-1].isalpha()


def describes_samples(name: str) -> bool:
    """Whether a file's name, such as `y_true`, `cell_types` or `labels`, suggests what is known of the samples."""
    return plain_name(name) in (*NEUTRAL_NAMES, "y", "to_label") or bool(_ANNOTATION_WORDS.intersection(words(name)))


def is_reduction_name(name: str) -> bool:
    """Whether a numbered column, such as `PC_1` or `X_umap2`, is named as the axis of an embedding."""
    return bool(_REDUCTION_WORDS.intersection(words(name)))


def likeliest_partitions(names: Sequence[str]) -> list[str]:
    """Of names that may be the partition's, those between which the names alone cannot decide."""
    neutral = [name for name in names if plain_name(name) in NEUTRAL_NAMES]
    neutral = [name for name in neutral if plain_name(name) == NEUTRAL_NAMES[0]] or neutral
    predicted = [name for name in names if plain_name(name) not in NEUTRAL_NAMES]
    usual = [name for name in predicted if plain_name(name) in LABEL_NAMES]
    of_tools = [name for name in predicted if plain_name(name) in _TOOL_NAMES]
    return [*neutral, *(usual or of_tools or predicted)]


def first_present(available: Iterable[str], preferred: Sequence[str]) -> str | None:
    """The available name that comes first in `preferred`."""
    by_plain_name = {plain_name(name): name for name in available}
    return next((by_plain_name[name] for name in preferred if name in by_plain_name), None)


def require_key(key: str, available: Iterable[str], source: str) -> str:
    names = list(available)
    if key not in names:
        raise InputError(f"{source}: has no {key!r}. It has {first_few(names, 20)}.")
    return key


def matching(pattern: str, names: Sequence[str]) -> list[list[int]]:
    """For each comma-separated part of `pattern`, the positions of the names that it stands for.

    A part is a name, a name with the wildcards * and ?, or a range FIRST..LAST.
    """
    parts = [pattern] if pattern in names else [part.strip() for part in pattern.split(",")]
    found = []
    for part in parts:
        first, dots, last = (text.strip() for text in part.partition(".."))
        if part in names:
            found.append([position for position, name in enumerate(names) if name == part])
        elif dots and first in names and last in names:
            found.append(list(range(names.index(first), names.index(last) + 1)))
        else:
            found.append([position for position, name in enumerate(names) if fnmatchcase(name, part)])
    return found


def natural_key(name: str) -> tuple[Any, str]:
    """Sorts k5 before k10. The name itself breaks a tie, as between k05 and k5."""
    return _natural(name), name


def settings_in_names(names: Sequence[str]) -> list[dict[str, float]]:
    """`lr0.01_eta=0.3` gives lr and eta, provided that every name spells the same settings."""
    found = [_SETTING.findall(name) for name in names]
    spellings = {tuple(key for key, _ in pairs) for pairs in found}
    if len(spellings) != 1 or any(len(set(keys)) != len(keys) for keys in spellings):
        return [{} for _ in names]
    return [{key: float(value) for key, value in pairs} for pairs in found]
