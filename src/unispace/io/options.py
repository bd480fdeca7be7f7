"""What the user says about how files are to be read."""

from dataclasses import dataclass, replace
from typing import Self

from unispace.base.errors import InputError

NO_IDS = "none"
"""As `ids`: match rows by position."""


@dataclass(frozen=True)
class ReadOptions:
    """The user's word on a file's columns and encoding. What is None is found from the file."""

    labels: str | None = None
    """The column or array that holds the partition."""
    ids: str | None = None
    coordinates: str | None = None
    """The columns of the embedding: names, wildcards or ranges FIRST..LAST, separated by commas."""
    encoding: str | None = None
    """Of the text files that are not Unicode."""
    reserved: frozenset[str] = frozenset()
    """Columns that have another job, such as the truth or the batch. They are never coordinates,
    and are the partition only if no other column is as likely."""
    annotations: frozenset[str] = frozenset()
    """Those of them that are known to be the truth or the batch in the runs' own files, and so are not ranked."""
    features: tuple[str, ...] = ()
    """The columns that a model was trained on. A table gives those that it has, whatever they hold."""
    is_partial: bool = False
    """The file lists some of the samples and was filled in by hand, so its ids may repeat and its rows end early."""
    rows_are_features: bool = False
    """The table will be transposed, so its rows' names may repeat, and only its first column can be numeric ids."""

    def __post_init__(self) -> None:
        for name in ("labels", "ids", "coordinates", "encoding"):
            value = getattr(self, name)
            if value is not None and not isinstance(value, str):
                raise InputError(f"{name} must be a name, given as text; got {type(value).__name__}")
        try:
            "".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise InputError(
                f"{self.encoding!r} is not a text encoding. Examples are utf-8, utf-16, cp1250, cp1251 and cp1252."
            ) from None

    def reserving(self, *columns: str | None) -> Self:
        """The same options, with more columns kept out of the coordinates and the partition."""
        return replace(self, reserved=self.reserved | {column for column in columns if column})

    @property
    def for_other_files(self) -> Self:
        """For files beside the runs, such as the truth, whose columns `labels` and `coordinates` do not name."""
        return replace(self, labels=None, coordinates=None)


NO_OPTIONS = ReadOptions()
