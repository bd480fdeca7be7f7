"""A small trainer to copy from: an autoencoder with one hidden layer, then k-means on its codes."""

import argparse
import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data")
parser.add_argument("output")
for option in ("--clusters", "--width", "--seed"):
    parser.add_argument(option, type=int, required=True)
arguments = parser.parse_args()

# unispace hands over the samples as the array `data`, without any labels.
data = np.load(arguments.data)["data"]
rows = data.reshape(len(data), -1)

warnings.simplefilter("ignore", ConvergenceWarning)  # the schedule is short on purpose
network = MLPRegressor(
    hidden_layer_sizes=[arguments.width],
    activation="tanh",
    learning_rate_init=0.01,
    max_iter=60,
    random_state=arguments.seed,
).fit(rows, rows)
embedding = np.tanh(rows @ network.coefs_[0] + network.intercepts_[0])
labels = KMeans(arguments.clusters, n_init=5, random_state=arguments.seed).fit_predict(embedding)

# One row per sample, in the order of the data.
np.savez(arguments.output, embedding=embedding, labels=labels)
