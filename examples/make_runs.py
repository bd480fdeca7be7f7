"""Write nine runs to try `unispace rank` on: k-means on principal components of real digits."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

Path("example-runs").mkdir(exist_ok=True)
pixels, digits = load_digits(return_X_y=True)
np.save("example-images.npy", pixels.reshape(-1, 8, 8))
np.save("example-digits.npy", digits)
for width, k in product((2, 8, 32), (3, 10, 30)):
    embedding = PCA(width, random_state=0).fit_transform(pixels)
    labels = KMeans(k, n_init=3, random_state=0).fit_predict(embedding)
    # One row per sample: its coordinates, and its cluster in a column called `labels`.
    table = pd.DataFrame(embedding).add_prefix("z").assign(labels=labels)
    table.to_csv(f"example-runs/width{width}_k{k}.csv", index=False)
