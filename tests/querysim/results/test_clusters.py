import random

import pyarrow as pa
import pytest

import querysim
from querysim import tables
from querysim.errors import InputError, ModelError, SettingsError
from tests.dumps import TOPICS

INTENTS = ["kitten collar", "diesel truck", "bread recipe", "python debugger"]
CONSOLE = """Top queries,Clicks,Impressions,CTR
truck diesel,1,10,10%
kitten collar,2,300,0.7%
diesel truck,3,50,6%
collar for a kitten,,40,0%
Kitten Collar,4,5,80%
"""


def variants(intent):
    first, second = intent.split()
    return [intent, f"{second} {first}", f"the {first} {second}", f"{intent} {second}"]


def groups(clusters):
    rows = clusters.table().group_by("cluster").aggregate([("query", "list")])
    return sorted(map(sorted, rows["query_list"].to_pylist()))


@pytest.fixture
def console(tmp_path):
    (path := tmp_path / "Queries.csv").write_text(CONSOLE)
    return path


def test_it_finds_the_intents_without_being_told_how_many(model):
    log = [query for intent in INTENTS for query in variants(intent)]
    assert groups(querysim.cluster(model, log)) == sorted(sorted(variants(i)) for i in INTENTS)


def test_topics_never_mix_and_a_higher_threshold_splits_them(model):
    chance, topics = random.Random(0), [topic.split() for topic in TOPICS.values()]
    log = [" ".join(chance.sample(topic, 3)) for topic in topics * 100]
    loose, tight = (groups(querysim.cluster(model, log, threshold)) for threshold in (0.3, 0.9999))
    assert 4 <= len(loose) < len(tight)
    for group in loose:
        assert any(set(" ".join(group).split()) <= set(topic) for topic in topics)


def test_words_that_every_query_has_do_not_hide_the_intents(model):
    endings = [f"{word} {n}" for word in ("kitten", "diesel") for n in ("", "the", "a")]
    log = [f"python compiler syntax library parser {ending}" for ending in endings]
    log = [f"{query} {'?' * marks}" for query in log for marks in range(40)]
    assert model.similarity(log[0], log[-1]) > 0.7
    assert querysim.cluster(model, log).summary["queries"].to_pylist() == [120, 120]


def test_columns_are_kept_and_volumes_summed(model, console):
    clusters = querysim.cluster(model, console)
    assert [tuple(row.values()) for row in clusters.summary.to_pylist()] == [
        (1, "kitten collar", 3, 6, 345, "kitten collar"),
        (2, "diesel truck", 2, 4, 60, "diesel truck"),
    ]
    assert clusters.table().to_pylist()[0] == {
        "Top queries": "truck diesel",
        "Clicks": "1",
        "Impressions": "10",
        "CTR": "10%",
        "cluster": 2,
        "label": "diesel truck",
        "cluster_queries": 2,
        "cluster_clicks": 4,
        "cluster_impressions": 60,
        "topic": "diesel truck",
    }


def test_queries_without_a_vector_are_counted_and_stay_alone(thesis):
    clusters = querysim.cluster(thesis, ["zzyzx", "cat dog", "qwfp", "dog cat", "zzyzx"])
    assert groups(clusters) == [["cat dog", "dog cat"], ["qwfp"], ["zzyzx", "zzyzx"]]
    assert clusters.unscored == 3


def test_refusals(model, manhattan, preset):
    with pytest.raises(ModelError, match=r"by manhattan.*query\.measure=cosine"):
        querysim.cluster(manhattan, ["cat"])
    with pytest.raises(ModelError, match=r"vectors\.dimensions"):
        querysim.cluster(preset(sketch__kind="exact"), ["cat"])
    with pytest.raises(SettingsError, match="between 0 and 1"):
        querysim.cluster(model, ["cat"], 1.5)
    with pytest.raises(InputError, match="no queries"):
        querysim.cluster(model, [])


@pytest.mark.parametrize(
    ("log", "topic"),
    [
        (["small kitten collar", "kitten collars new", "the best kitten collar?"], "kitten collar"),
        (
            ["diesel engnie", "good diesel engnie", "diesel engine", "diesel engines"],
            "diesel engine",
        ),
        (["Pyhton  compiler"], "python compiler"),
        (["bread and butter", "good bread and butter"], "bread and butter"),
        (["", " "], ""),
    ],
)
def test_the_topic_is_the_shared_phrase_correctly_spelt(model, log, topic):
    assert querysim.cluster(model, log, 0.01).summary["topic"].to_pylist() == [topic]


def by_query(clusters, *columns):
    rows = clusters.table().to_pylist()
    return {row["query"]: tuple(row[column] for column in columns) for row in rows}


@pytest.mark.parametrize("other_model", [False, True])
def test_known_queries_keep_their_clusters_and_a_new_topic_is_marked(model, thesis, other_model):
    chance, topics = random.Random(0), [topic.split() for topic in TOPICS.values()]
    old = [" ".join(chance.sample(topic, 3)) for topic in topics[:3] * 60]
    more = [" ".join(chance.sample(topic, 4)) for topic in topics[:3] * 3]
    unseen = [" ".join(chance.sample(topics[3], 3)) for _ in range(30)]
    first = querysim.cluster(thesis if other_model else model, old)
    second = querysim.cluster(model, [*unseen, *more, *old[::-1]], previous=first)
    before, after = (by_query(it, "cluster", "label", "topic") for it in (first, second))
    assert {query: after[query] for query in old} == before
    assert min(after[query][0] for query in unseen) == first.numbers.max() + 1
    new = by_query(second, "cluster_new")
    assert all(new[query] == (True,) for query in unseen)
    assert sum(new[query] == (False,) for query in more) >= 7


def test_earlier_clusters_are_never_joined_and_a_stray_query_does_not_hide_a_topic(model):
    first = querysim.cluster(model, ["cat dog", "dog cat fur", "python"], 0.9999)
    news = [f"python {word}" for word in TOPICS["code"].split()[1:]]
    second = querysim.cluster(model, ["cat dog", "dog cat fur", "python", *news], 0.1, first)
    assert second.numbers.tolist() == [*first.numbers, *[4] * len(news)]


@pytest.mark.parametrize("name", ["week.csv", "week.xlsx", "week.parquet", "week.jsonl.gz"])
def test_growth_is_measured_against_a_saved_result(model, tmp_path, name):
    def week(**clicks):
        queries = [query.replace("_", " ").replace("X", "=") for query in clicks]
        return pa.table({"query": queries, "clicks": list(clicks.values())})

    first = querysim.cluster(model, week(Xkitten_collar=8, diesel_truck=4, bread_recipe=2))
    tables.write_table(first.table(), str(tmp_path / name))
    now = week(python_debugger=50, Diesel_Truck=1, truck_diesel=5, collar_kitten=2)
    second = querysim.cluster(model, now, previous=tmp_path / name)
    columns = ["cluster", "label", "clicks", "previous_clicks", "growth", "new"]
    assert [tuple(row.values()) for row in second.summary.select(columns).to_pylist()] == [
        (4, "python debugger", 50, 0, None, True),
        (2, "diesel truck", 6, 4, 0.5, False),
        (1, "=kitten collar", 2, 8, -0.75, False),
        (3, "bread recipe", 0, 2, -1.0, False),
    ]
    third = querysim.cluster(model, now, previous=second.table())
    assert third.numbers.tolist() == second.numbers.tolist()
    assert third.summary["growth"].to_pylist() == [0, 0, 0]


def test_a_file_that_is_no_full_result_is_refused(model, console, tmp_path):
    found = querysim.cluster(model, console)
    tables.write_table(found.summary, str(tmp_path / "summary.csv"))
    (tmp_path / "edited.csv").write_text("query,cluster,label,cluster_queries\ncat,,cat,1\n")
    for name, message in [
        ("summary.csv", "not a log or a summary"),
        ("Queries.csv", "no cluster column"),
        ("clusters.html", "is a page"),
        ("edited.csv", "cluster of 'cat' is not a whole number"),
    ]:
        with pytest.raises(InputError, match=message):
            querysim.cluster(model, console, previous=tmp_path / name)


def test_the_command_follows_a_log_from_week_to_week(run, model_path, tmp_path):
    (tmp_path / "a.csv").write_text("typed,clicks\nkitten collar,5\n=collar kitten,2\ntruck,1\n")
    (tmp_path / "b.csv").write_text("typed;clicks\nbread;30\nkitten collar;14\n")
    flags = "--query-column", "typed", "-o", "out.csv"
    assert "Queries: 3. Clusters: 2" in run("cluster", model_path, "a.csv", *flags).stderr
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[2] == "'=collar kitten,2,1,kitten collar,2,7,kitten collar"
    done = run("cluster", model_path, "b.csv", *flags[:2], "--previous", "out.csv", "--summary")
    assert "New topics: 1. Earlier clusters with no query this time: 1." in done.stderr
    assert done.stdout.splitlines()[2].split("\t")[:4] == ["1", "kitten collar", "1", "14"]


def test_a_page_holds_only_what_was_asked_for(run, model_path, tmp_path):
    log = (
        "query,clicks,user,url\nkitten collar,5,ann@example.com,/a\nthe collar kitten,2,bo,/pets\n"
    )
    (tmp_path / "log.csv").write_text(log)

    def shown(*flags):
        run("cluster", model_path, "log.csv", "-o", "page.html", *flags)
        page = (tmp_path / "page.html").read_text()
        return [it for it in ("kitten collar", "the collar kitten", "/pets", "ann@") if it in page]

    assert shown("--summary") == ["kitten collar"]
    assert shown() == ["kitten collar", "the collar kitten"]
    assert shown("--show", "URL") == ["kitten collar", "the collar kitten", "/pets"]
