"""The trainers. This table loads without torch; a trainer's code is imported when it runs."""

from typing import Any

from unispace.training.contract import Trainer
from unispace.training.images import DEPICT, JULE
from unispace.training.multiview import AE2_NETS, BMVC, LMSC, MVC_DMF, PVC, SWMC, TWO_VIEW_BASELINE
from unispace.training.tabular import CLASSICAL, DEC, ESTIMATOR, IDEC, PCA_KMEANS, VAE_LEIDEN

TRAINERS: dict[str, Trainer[Any]] = {
    "jule": JULE,
    "depict": DEPICT,
    "dec": DEC,
    "idec": IDEC,
    "vae_leiden": VAE_LEIDEN,
    "classical": CLASSICAL,
    "pca_kmeans": PCA_KMEANS,
    "estimator": ESTIMATOR,
    "pvc": PVC,
    "two_view_baseline": TWO_VIEW_BASELINE,
    "lmsc": LMSC,
    "mvc_dmf": MVC_DMF,
    "swmc": SWMC,
    "bmvc": BMVC,
    "ae2_nets": AE2_NETS,
}
