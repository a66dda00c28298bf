def test_opensearch_finds_a_document(opensearch):
    opensearch.index("first", [{"title": "oak door"}, {"title": "steel hinge"}])
    reply = opensearch("POST", "/first/_search", {"query": {"match": {"title": "hinge"}}})
    assert [hit["_id"] for hit in reply["hits"]["hits"]] == ["1"]
