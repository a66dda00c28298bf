"""A model as a scikit-learn transformer. It needs the `sklearn` extra."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from querysim.model import Model, load
from querysim.score.vector_model import Texts
from querysim.sketches.arrays import Array, Floats


class QueryVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns a column of queries into their unit vectors, in the place of a `TfidfVectorizer`.

    `model` is a model's path, or a loaded `Model`. Fitting learns nothing: it opens the model and
    fixes its space, so that later steps never get vectors that they were not trained on.
    """

    def __init__(self, model: str | os.PathLike[str] | Model) -> None:
        self.model = model

    def fit(self, X: Texts | None = None, y: object = None) -> Self:
        """Open the model. The queries `X` and the targets `y` are not used."""
        self.model_ = self.model if isinstance(self.model, Model) else load(self.model)
        return self

    def transform(self, X: Texts) -> Floats:
        """A row for each of the queries `X`: its unit vector, or zeros if it has none."""
        check_is_fitted(self)
        return self.model_.encode(X)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The names of the vectors' columns. `input_features` is not used."""
        check_is_fitted(self)
        width = self.model_.encode([""]).shape[1]
        return np.array([f"querysim{n}" for n in range(width)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags
