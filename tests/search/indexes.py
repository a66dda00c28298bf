"""Titles in a real index, searched with synonym rules as a team would set them up."""

import json
from itertools import count
from urllib.parse import urlencode

from querysim.results.rules import render

NAMES = (f"index{number}" for number in count())


def in_opensearch(
    server, titles, pairs, format, analyser=("lowercase", "rules", "stop", "porter_stem")
):
    """A function from a query to the numbers of the best ten titles that match, best first."""
    name, (document,) = next(NAMES), render(pairs, format)
    rules = {"type": "synonym_graph", "synonyms_path": name}
    if format == "solr":
        (server.config / name).write_text(document, encoding="utf-8")
    elif format == "opensearch":
        rules = json.loads(document)
    else:  # OpenSearch has no synonym sets, but reads their rules as Elasticsearch does.
        lines = [rule["synonyms"] for rule in json.loads(document)["synonyms_set"]]
        rules = {"type": "synonym_graph", "synonyms": lines}
    analysers = {
        "titles": {"tokenizer": "standard", "filter": [it for it in analyser if it != "rules"]},
        "queries": {"tokenizer": "standard", "filter": analyser},
    }
    field = {"type": "text", "analyzer": "titles", "search_analyzer": "queries"}
    settings = {"analysis": {"filter": {"rules": rules}, "analyzer": analysers}}
    server("PUT", f"/{name}", {"settings": settings, "mappings": {"properties": {"title": field}}})
    server.index(name, [{"title": title} for title in titles])

    def search(query, operator="and", among=None):
        match = {"match": {"title": {"query": query, "operator": operator}}}
        if among is not None:
            match = {"bool": {"must": match, "filter": {"ids": {"values": list(map(str, among))}}}}
        hits = server("POST", f"/{name}/_search", {"query": match})["hits"]["hits"]
        return [int(hit["_id"]) for hit in hits]

    return search


def in_solr(server, titles, pairs, format):
    """The same for a Solr core, with the rules in its analyser or in Querqy's rewriter."""
    name, (document,) = next(NAMES), render(pairs, format)
    (folder := server.config / name / "conf").mkdir(parents=True)
    (folder / "rules.txt").write_text(document, encoding="utf-8")
    start = '<tokenizer name="standard"/><filter name="lowercase"/>'
    end = '<filter name="stop"/><filter name="porterStem"/>'
    rules = '<filter name="synonymGraph" synonyms="rules.txt" '
    rules += 'tokenizerFactory="solr.StandardTokenizerFactory"/>'
    plugin = """
        <queryParser name="querqy" class="querqy.solr.QuerqyDismaxQParserPlugin"/>
        <requestHandler name="/querqy/rewriter" class="querqy.solr.QuerqyRewriterRequestHandler">
          <bool name="inMemory">true</bool>
        </requestHandler>"""
    (folder / "schema.xml").write_text(f"""<schema name="titles" version="1.6">
        <fieldType name="id" class="solr.StrField"/>
        <fieldType name="text" class="solr.TextField">
          <analyzer type="index">{start}{end}</analyzer>
          <analyzer type="query">{start}{rules if format == "solr" else ""}{end}</analyzer>
        </fieldType>
        <field name="id" type="id"/><field name="title" type="text"/><uniqueKey>id</uniqueKey>
        </schema>""")
    (folder / "solrconfig.xml").write_text(f"""<config>
        <luceneMatchVersion>9.12</luceneMatchVersion>
        <schemaFactory class="ClassicIndexSchemaFactory"/>
        <requestHandler name="/select" class="solr.SearchHandler"/>
        {plugin if format == "querqy" else ""}</config>""")
    server("GET", f"/admin/cores?action=CREATE&name={name}")
    rows = [{"id": str(at), "title": title} for at, title in enumerate(titles)]
    server("POST", f"/{name}/update?commit=true", rows)
    parser = {"defType": "edismax"}
    if format == "querqy":
        factory = "querqy.solr.rewriter.commonrules.CommonRulesRewriterFactory"
        rewriter = {"class": factory, "config": {"rules": document}}
        server("POST", f"/{name}/querqy/rewriter/rules?action=save", rewriter)
        # Querqy's own term scorer was built for an older Lucene, so Solr's does the scoring.
        parser = {"defType": "querqy", "querqy.rewriters": "rules", "uq.similarityScore": "on"}

    def search(query):
        asked = urlencode({"q": query, "qf": "title", "mm": "100%", **parser})
        return [
            int(it["id"]) for it in server("GET", f"/{name}/select?{asked}")["response"]["docs"]
        ]

    return search
