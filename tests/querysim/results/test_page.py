"""The cluster page, in a real browser."""

import csv

import pyarrow as pa
import pytest

import querysim
from querysim.errors import SettingsError
from tests.browser import browser, page  # noqa: F401

URL = "https://shop.example/catalogue/animals/collars-and-leashes?utm_source=newsletter&page=2"
LOG = {
    "kitten collar": (2, 3000),
    "new kitten collar": (1, 5),
    "collar for a kitten": (0, 40),
    "diesel truck": (30, 50),
    "new diesel truck": (4, 20),
    "=“crème” bread, recipe": (1, 7),
}
HOSTILE = [
    "</script><script>alert(1)</script>",
    '<img src=x onerror="alert(2)">',
    "<!-- $data &amp;",
]


def frame(log):
    clicks, impressions = zip(*log.values(), strict=True)
    columns = {"query": [*log], "clicks": clicks, "impressions": impressions}
    return pa.table(columns | {"url": [URL] * len(log)})


@pytest.fixture
def show(page, tmp_path):  # noqa: F811
    def show(clusters, *arguments, **options):
        (path := tmp_path / "page.html").write_text(clusters.html(*arguments, **options), "utf-8")
        page.goto(path.as_uri())
        return page

    return show


@pytest.fixture(scope="module")
def clusters(model):
    return querysim.cluster(model, frame(LOG))


@pytest.fixture(scope="module")
def followed(model):
    first = querysim.cluster(model, frame({"kitten collar": (1, 6090), "diesel truck": (1, 35)}))
    return querysim.cluster(model, frame(LOG), previous=first)


def topics(tab):
    return tab.locator("tr.cluster button").all_inner_texts()


def totals(tab):
    return tab.locator("tr.cluster td:not(:first-child)").all_inner_texts()


def members(tab):
    return tab.locator("tr.member bdi").all_inner_texts()


def status(tab):
    return " ".join(tab.inner_text("#status").split())


def test_a_search_narrows_members_totals_and_ranking(clusters, show):
    tab = show(clusters)
    assert topics(tab)[:2] == ["kitten collar", "diesel truck"]
    assert status(tab) == "Clusters: 3. Queries: 6. Clicks: 38. Impressions: 3,122."
    tab.fill("#search", "NEW")
    assert topics(tab) == ["diesel truck", "kitten collar"]
    assert totals(tab) == ["1", "4", "20", "1", "1", "5"]
    assert status(tab) == "Clusters: 2. Queries: 2. Clicks: 5. Impressions: 25."
    assert tab.locator("circle.dim").count() == 1
    tab.locator("tr.cluster").last.click()
    assert members(tab) == ["new kitten collar"]
    tab.get_by_text("Show the other 2").click()
    assert members(tab) == ["new kitten collar", "kitten collar", "collar for a kitten"]


def test_a_search_ignores_accents_and_quotes_and_survives_back(clusters, show):
    tab = show(clusters)
    for typed in '"creme bread"', "«CRÈME»", "cre\u0300me":
        tab.fill("#search", typed)
        assert totals(tab) == ["1", "1", "7"]
    tab.goto("about:blank")
    tab.go_back()
    assert (tab.input_value("#search"), totals(tab)) == ("cre\u0300me", ["1", "1", "7"])


def test_each_map_label_opens_its_own_cluster(thesis, show):
    tab = show(querysim.cluster(thesis, [f"unknown{number}x" for number in range(250)]))
    assert (len(topics(tab)), tab.locator("circle").count()) == (100, 200)
    for label in tab.locator("svg text").all()[-4:]:
        box = label.bounding_box()
        label.click(position={"x": box["width"] - 4, "y": box["height"] / 2})
        assert (
            tab.locator("tbody.open tr.cluster button:focus").inner_text() == label.text_content()
        )
    tab.click("#more")
    assert len(topics(tab)) == 200


def test_sorting_and_clearing_keep_open_clusters_and_the_focus(clusters, show):
    tab = show(clusters)
    tab.fill("#search", "truck")
    tab.locator("tr.cluster").click()
    tab.fill("#search", "")
    assert tab.locator(":focus").get_attribute("id") == "search"
    tab.get_by_role("button", name="clicks").press("Enter")
    assert tab.locator("th[aria-sort=descending] :focus").inner_text() == "clicks"
    assert (topics(tab)[0], members(tab)) == ("diesel truck", ["diesel truck", "new diesel truck"])
    tab.keyboard.press("Enter")
    assert topics(tab)[-1] == "diesel truck"


def test_growth_and_new_topics_are_shown(followed, show):
    tab = show(followed)
    assert totals(tab)[3::4] == ["-50%", "+100%", ""]
    tab.get_by_role("button", name="growth").click()
    assert topics(tab)[1:] == ["diesel truck", "kitten collar"]
    tab.check("#fresh")
    assert totals(tab) == ["1", "1", "7", ""]
    assert tab.locator("mark").count() == tab.locator("circle.new").count() == 1


def test_a_phone_shows_totals_labels_and_long_urls(followed, show, page):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 800})
    tab = show(followed, columns=["url"])
    tab.locator("tr.cluster").first.click()
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    for cell in tab.locator("tr.cluster td, th button").all():
        box = cell.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 390
    assert min(label.bounding_box()["height"] for label in tab.locator("svg text").all()) >= 12
    assert tab.get_by_text(URL).first.bounding_box()["height"] < 60


def download(tab, button):
    with tab.expect_download() as saved:
        button.click()
    return list(csv.reader(saved.value.path().read_text("utf-8-sig").splitlines()))


def test_a_search_or_a_cluster_can_be_copied_and_downloaded(clusters, show):
    tab = show(clusters)
    tab.fill("#search", "bread")
    head, row = download(tab, tab.locator("#tools").get_by_text("Download"))
    assert head == ["query", "rows", "clicks", "impressions", "cluster", "topic"]
    assert row[:5] == ["'=“crème” bread, recipe", "1", "1", "7", "3"]
    tab.fill("#search", "")
    tab.locator("tr.cluster").nth(1).click()
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.locator("tbody.open").get_by_text("Copy").click()
    tab.get_by_text("Copied").wait_for()
    assert tab.evaluate("navigator.clipboard.readText()").splitlines()[1:] == [
        "diesel truck\t1\t30\t50\t2\tdiesel truck",
        "new diesel truck\t1\t4\t20\t2\tdiesel truck",
    ]


def test_a_summary_is_searched_by_topic(followed, show):
    tab = show(followed, summary=True)
    tab.fill("#search", "truck")
    assert download(tab, tab.locator("#tools").get_by_text("Download"))[1:] == [
        ["diesel truck", "2", "34", "70", "35", "1", "false", "2", "diesel truck"]
    ]
    with pytest.raises(SettingsError, match="summary has no rows"):
        followed.html(columns=["url"], summary=True)
    with pytest.raises(SettingsError, match=r"no column 'link'.*found: query, clicks"):
        followed.html(columns=["link"])


def test_repeated_rows_are_added_up(model, show):
    tab = show(querysim.cluster(model, ["cat dog", "dog cat", "cat dog"]))
    tab.locator("tr.cluster").click()
    assert tab.locator("tr.member").all_inner_texts() == ["cat dog\t2", "dog cat\t1"]


def test_markup_shows_as_text(thesis, show):
    log = pa.table({"query": HOSTILE, "<b>note</b>": [f"<i>{text}" for text in HOSTILE]})
    tab = show(querysim.cluster(thesis, log), HOSTILE[0], ["<b>note</b>"])
    assert tab.locator("h1").inner_text() == tab.title() == HOSTILE[0]
    for row in tab.locator("tr.cluster").all():
        row.click()
    assert sorted(members(tab)) == sorted(HOSTILE)
    assert tab.get_by_text(f"<b>note</b>: <i>{HOSTILE[1]}").count() == 1
    assert tab.locator("img, b, i").count() == 0
