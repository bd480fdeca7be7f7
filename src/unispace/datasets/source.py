"""Where a data set's samples come from, and how they are cut down."""

from pathlib import Path

from unispace.base.schema import Checked, Count, Natural, Share
from unispace.io.formats import split_key
from unispace.io.options import ReadOptions

# What may stand for a file of labels.
FROM_BUILTIN = "builtin"
FROM_SUBFOLDERS = "subfolders"


class DataSource(Checked):
    builtin: str | None = None
    files: list[str] = []
    """Of the built-in data set."""
    paper_shape: bool = False
    """Whether to refuse files that differ from the paper's Table A1."""
    path: str | None = None
    second_view: str | None = None
    pairs: str | None = None
    aligned_share: Share | None = None
    """For views whose rows all correspond: the share of pairs that stay known."""
    scale_features: bool = False
    truth_column: str | None = None
    """A column that holds true labels, and must stay out of the data and of both views."""
    batch_column: str | None = None
    """A column that holds each sample's batch, and stays out of the data likewise."""
    known_column: str | None = None
    ids: str | None = None
    coordinates: str | None = None
    encoding: str | None = None
    """These three are as in `ReadOptions`."""
    transpose: bool | None = None
    """Whether the file has a column for each sample. If that is not said and looks so, reading stops."""
    image_shape: list[Count] | None = None
    image_size: Count | None = None
    subsample: Count | None = None
    seed: Natural = 0

    @property
    def read_options(self) -> ReadOptions:
        options = ReadOptions(ids=self.ids, coordinates=self.coordinates, encoding=self.encoding)
        return options.reserving(self.truth_column, self.batch_column, self.known_column)

    @property
    def references(self) -> list[str]:
        """The user's own files, as FILE[:KEY]."""
        return [reference for reference in (self.path, self.second_view, self.pairs) if reference]

    @property
    def paths(self) -> list[Path]:
        """Every file or folder that is read."""
        return [*map(Path, self.files), *(split_key(reference)[0] for reference in self.references)]
