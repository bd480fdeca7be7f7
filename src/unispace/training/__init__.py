"""The trainers. This table loads without torch; a trainer's code is imported when it runs."""

from unispace.training.contract import Trainer
from unispace.training.depict.settings import DepictSettings, PretrainingSettings
from unispace.training.jule.settings import JuleSettings

# Raise a version when the trainer's output changes: stored runs of the old version are then not reused.
TRAINERS: dict[str, Trainer] = {
    "jule": Trainer("JULE", "unispace.training.jule.train", JuleSettings, version=1),
    "depict": Trainer(
        "DEPICT", "unispace.training.depict.train", DepictSettings, version=1, pretraining=PretrainingSettings
    ),
}
