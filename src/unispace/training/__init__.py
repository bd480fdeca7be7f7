"""The trainers. This table loads without torch; a trainer's code is imported when it runs."""

from unispace.training.baselines.settings import BaselineSettings, MatchingSettings
from unispace.training.contract import Trainer
from unispace.training.depict.settings import DepictSettings, PretrainingSettings
from unispace.training.jule.settings import JuleSettings
from unispace.training.pvc.settings import PvcPretrainingSettings, PvcSettings

# Raise a version when the trainer's output changes: stored runs of the old version are then not reused.
TRAINERS: dict[str, Trainer] = {
    "jule": Trainer("JULE", "unispace.training.jule.train", JuleSettings, version=2),
    "depict": Trainer(
        "DEPICT", "unispace.training.depict.train", DepictSettings, version=2, pretraining=PretrainingSettings
    ),
    "pvc": Trainer(
        "PVC", "unispace.training.pvc.train", PvcSettings, version=1, pretraining=PvcPretrainingSettings, reads="views"
    ),
    "two_view_baseline": Trainer(
        "Two-view baseline",
        "unispace.training.baselines.train",
        BaselineSettings,
        version=1,
        pretraining=MatchingSettings,
        reads="views",
    ),
}
