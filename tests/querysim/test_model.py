"""A model in other people's tools: pickles and data frames."""

import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import querysim
from querysim import pipelines
from querysim.errors import InputError, ModelError
from querysim.estimator import QueryVectorizer
from tests.dumps import TOPICS, make_rows, write_dump


def test_a_pickle_is_small_and_scores_the_same(model_path):
    model = querysim.load(model_path)
    assert len(data := pickle.dumps(model)) < 1000
    assert pickle.loads(data).similarity("cat", "dog") == model.similarity("cat", "dog")


def test_a_pickle_never_opens_another_space(tmp_path, dump):
    pipelines.build(dump, tmp_path / "model")
    data = pickle.dumps(querysim.load(tmp_path / "model"))
    pipelines.update(tmp_path / "model", write_dump(tmp_path / "more.parquet", make_rows(50)))
    with pytest.raises(ModelError, match="has changed since"):
        pickle.loads(data)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_is_taken_like_a_file(tmp_path, model_path, frame):
    log = {"Clicks": [5, 2, 1], "Top queries": ["cat", "cats", "engine"]}
    pd.DataFrame(log).to_csv(tmp_path / "log.csv", index=False)
    model = querysim.load(model_path)
    summary = querysim.cluster(model, frame(log)).summary
    assert summary == querysim.cluster(model, tmp_path / "log.csv").summary
    assert summary["clicks"].to_pylist() == [7, 1]
    assert querysim.embed(model, frame(log), tmp_path / "vectors.parquet").rows == 3
    with pytest.raises(InputError, match=r"the data frame has no query column \(found: a, b\)"):
        querysim.cluster(model, frame({"a": ["x"], "b": ["y"]}))


def test_a_frame_is_refused_where_a_column_is_wanted(model_path):
    model = querysim.load(model_path)
    for frame in (pd.DataFrame, pl.DataFrame, pa.table):
        table = frame({"query": ["cat", None]})
        with pytest.raises(InputError, match="a column of queries"):
            model.encode(table)
        assert (model.encode(table["query"]) == model.encode(["cat", ""])).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "check",
    # `check_estimator` passes over most checks for a transformer of text, so the rest are named.
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimator_repr",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_transformers_unfitted",
    ],
)
def test_scikit_learns_checks(model_path, check):
    estimator_checks.check_estimator(vectorizer := QueryVectorizer(str(model_path)))
    getattr(estimator_checks, check)("QueryVectorizer", vectorizer)


def test_a_pipeline_classifies_unseen_words_in_two_processes(model_path):
    frame = pd.DataFrame({"query": [*TOPICS["pets"].split()[:6], *TOPICS["cars"].split()[:6]]})
    columns = make_column_transformer((QueryVectorizer(querysim.load(model_path)), "query"))
    pipeline = make_pipeline(columns.set_output(transform="pandas"), LogisticRegression())
    scores = cross_val_score(pipeline, frame, [0] * 6 + [1] * 6, cv=2, n_jobs=2)
    assert scores.tolist() == [1, 1]
