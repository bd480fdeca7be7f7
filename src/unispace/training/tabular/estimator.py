"""Any clusterer with scikit-learn's interface, on the scaled features."""

import inspect

import numpy as np

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.training.contract import Context, Outcome, Prediction, Weights
from unispace.training.scaling import Scaling
from unispace.training.tabular import EstimatorSettings, estimator_class, k_parameter


def train(data: Array, settings: EstimatorSettings, context: Context) -> Outcome:
    """The embedding is the estimator's input. The estimator itself is not kept, as that would take a pickle."""
    kind = estimator_class(settings.estimator)
    parameters = dict(settings.model_extra or {})
    if settings.n_clusters and (name := k_parameter(kind)):
        parameters[name] = settings.n_clusters
    if "random_state" in inspect.signature(kind).parameters:
        parameters.setdefault("random_state", context.seed)
    scaling = Scaling.fit(data, settings)
    rows = scaling.apply(data)
    try:
        labels = kind(**parameters).fit_predict(rows.copy())  # which some estimators overwrite
    except ValueError as error:
        raise InputError(f"{settings.estimator}: {error}") from error
    return Outcome(rows, np.asarray(labels, dtype=np.int64), scaling.weights())


def predict(data: Array, settings: EstimatorSettings, weights: Weights) -> Prediction:
    """Only the embedding."""
    return Prediction(Scaling.from_weights(weights).apply(data))
