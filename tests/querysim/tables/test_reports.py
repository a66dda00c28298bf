"""Reports in the shapes that consoles export, with made-up rows."""

import io
import zipfile

import pytest

from querysim.errors import InputError
from querysim.results.log import TEXTS
from querysim.tables import CATALOGUE, LOG, QUERIES, notes
from tests.forms import delimited, xlsx

ROWS = [("red kettle", 9, 1200), ("tea towel", 4, 80), ("total gym", 2, 61), ("mug", 0, 7)]


def report(header, row, above="", below=""):
    lines = [
        row.format(q=q, c=c, i=i, g=f"{i:,}", d=f"{i:,}".replace(",", ".")) for q, c, i in ROWS
    ]
    return "\n".join([above + header, *lines, below])


def archive(**tables):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, rows in tables.items():
            packed.writestr(f"{name}.csv", delimited(rows))
    return stream.getvalue()


REPORTS = {
    "console in German": report(
        "Häufigste Suchanfragen;Klicks;Impressionen;CTR;Position", "{q};{c};{d};2,5\xa0%;3,1"
    ),
    "console in Japanese": report(
        "上位のクエリ,クリック数,表示回数,CTR,掲載順位", "{q},{c},{i},2%,3"
    ),
    "console comparing periods": report(
        "Top queries,Last 7 days Clicks,Previous 7 days Clicks,Last 7 days Impressions,"
        "Previous 7 days Impressions,Last 7 days CTR,Previous 7 days CTR",
        "{q},{c},1,{i},5,2%,1%",
    ),
    "console comparing periods in Polish": report(
        "Zapytania,Kliknięcia teraz,Kliknięcia wtedy,Wyświetlenia teraz,Wyświetlenia wtedy,"
        "CTR teraz,CTR wtedy,Pozycja teraz,Pozycja wtedy",
        "{q},{c},1,{i},5,2%,1%,3.5,4",
    ),
    "analytics": report(
        "Organic Google Search query,Organic Google Search clicks,Organic Google Search "
        "impressions,Organic Google Search click through rate\n,20,2000,0.01,Grand total",
        "{q},{c},{i},0.02",
        above="# ----\n# Property: Shop\n\n",
    ),
    "ads": report(
        "Keyword,Search term,Campaign,Impr.,Clicks",
        'home,{q},Summer,"{g}",{c}',
        above="Search terms report\nAll time\n",
        below=',Total: Search terms,,"1,348",15\n,Total: Display,, --, --',
    ),
    "ads with totals in the first column": report(
        "Keyword status,Keyword,Clicks,Impr.",
        "Enabled,{q},{c},{i}",
        below="Total: Keywords,,15,1348\nTotal: Account, --,30,2000",
    ),
    "ads in German": report(
        "Suchbegriff,Kampagne,Impr.,Klicks,CTR",
        '{q},Sommer,{d},{c},"2,5%"',
        above="Bericht zu Suchbegriffen\n1. Mai 2026 - 9. Mai 2026\n",
        below='Gesamt: Suchbegriffe,,1.348,15,"1,1%"\nGesamt: Display,,0,0, --',
    ),
    "a bare total in Dutch": report(
        "Zoekterm,Klikken,Vertoningen,CTR", "{q},{c},{i},2%", below="Totaal,15,1348,1%"
    ),
    "marketplace ads": report(
        "Campaign Name,Targeting,Customer Search Term,Impressions,Clicks", "Summer,home,{q},{i},{c}"
    ),
    "marketplace queries": report(
        "Search Query,Search Query Score,Impressions: Total Count,Impressions: Brand Count,"
        "Clicks: Total Count,Clicks: Click Rate %",
        "{q},1,{i},1,{c},2.5",
        above='Brand=["Ours"],Reporting Range=["Weekly"]\n',
    ),
}


@pytest.mark.parametrize("name", REPORTS)
def test_reports_need_no_flags(save, rows, name):
    path = save("report.csv", REPORTS[name])
    assert rows(path, QUERIES) == ROWS
    assert rows(path, TEXTS) == [row[:1] for row in ROWS]
    assert rows(path, LOG) == [(query, shown) for query, _, shown in ROWS]


def test_a_table_that_is_no_report_is_not_guessed_at(save, rows):
    with pytest.raises(InputError, match="no query column"):
        rows(save("rated.csv", report("left,right,score", "tea,{q},{c}")), QUERIES)


def test_a_keyword_plan_in_utf16_with_totals_on_top(save, rows):
    header = "Keyword\tCurrency\tAvg. monthly searches\n\tUSD\t1348\n\tUSD\t1348"
    text = report(header, "{q}\tUSD\t{i}", above="Keyword Stats\nMay 2026\n")
    assert rows(save("plan.csv", text.encode("utf-16")), LOG) == [(q, n) for q, _, n in ROWS]


@pytest.mark.parametrize("last", ["total", "", "error: disk full"])
def test_a_query_that_only_looks_like_a_total_stays(save, rows, last):
    path = save("log.csv", report("query,clicks,impressions", "{q},{c},{i}", below=f"{last},3,9"))
    assert rows(path, QUERIES) == [*ROWS, (last, 3, 9)]


@pytest.mark.parametrize(("name", "pack"), [("all.zip", archive), ("all.xlsx", xlsx)])
def test_the_queries_are_found_among_a_consoles_tables(save, rows, name, pack):
    def table(first, body):
        return [(first, "Clics", "Impresiones", "CTR"), *((*row, 0.02) for row in body)]

    path = save(
        name,
        pack(
            Fechas=table("Fecha", [("2026-05-01", 15, 1348)]),
            Países=table("País", [("España", 15, 1348)]),
            Consultas=table("Consultas principales", ROWS),
            Páginas=table("Páginas principales", [("https://example.com/", 15, 1348)]),
            Filtros=[("Filtro", "Valor"), ("Tipo de búsqueda", "Web")],
        ),
    )
    assert rows(path, QUERIES) == ROWS


def test_two_fitting_files_in_an_archive_need_a_flag(save, rows):
    path = save("logs.zip", archive(may=[["query"], ["a"]], june=[["query"], ["b"]]))
    with pytest.raises(InputError, match=r"may\.csv, june\.csv.*--sheet"):
        rows(path, QUERIES)
    assert rows(path, QUERIES, sheet="june.csv") == [("b",)]
    with pytest.raises(InputError, match="zip archive that holds no table"):
        rows(save("none.zip", archive(**{"_notes": [["a"]]})))


def test_a_shops_product_export(save, rows):
    header = (
        "Handle,Title,Body (HTML),Option1 Name,Variant SKU,Variant Compare At Price,SEO Description"
    )
    path = save("products.csv", f"{header}\nmug,Mug,<p>Holds tea</p>,Size,M1,9.5,Buy now\n")
    assert rows(path) == [("Mug", "Holds tea")]
    assert rows(path, CATALOGUE) == [("mug", "Mug ... Holds tea")]


def test_several_snippet_columns_are_joined(save, rows):
    path = save("dump.csv", "query,name,about\na,Mug,Holds tea\nb,Cup,\nc,,Pours\n")
    joined = [("a", "Mug ... Holds tea"), ("b", "Cup"), ("c", "Pours")]
    assert rows(path, snippet=("name", "about")) == joined


def test_a_note_names_what_was_taken_and_what_was_not(save, rows, monkeypatch):
    monkeypatch.setattr(notes, "listeners", [(told := []).append])
    rows(dump := save("dump.csv", "id,Keyword,Body,Clicks\n1,a,b,2\n"))
    rows(log := save("log.csv", "query,clicks\na,1\nb,2\nTotal,3\n"), QUERIES)
    assert told == [
        f"{dump}: query from 'Keyword', snippet from 'Body'. "
        "Numbers not used: 'Clicks' (see --weight-column).",
        f"{log}: query from 'query', clicks from 'clicks'.",
        f"{log}: left out as totals: 'Total'.",
    ]
