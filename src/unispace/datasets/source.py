"""Where a data set's samples come from, and how they are cut down."""

from unispace.base.schema import Checked, Count, Natural

# What may stand for a file of labels.
FROM_BUILTIN = "builtin"
FROM_SUBFOLDERS = "subfolders"


class DataSource(Checked):
    builtin: str | None = None
    path: str | None = None
    truth_column: str | None = None
    """A column of the file that holds true labels, and must stay out of the data."""
    image_shape: list[Count] | None = None
    image_size: Count | None = None
    subsample: Count | None = None
    seed: Natural = 0
