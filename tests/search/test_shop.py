from tests import tutorial


def test_the_tutorial_ends_in_a_better_search(opensearch, tmp_path):
    for command, _ in tutorial.steps():
        if command.split()[1] in ("examples/shop.py", "build", "synonyms") or command[:4] == "sed ":
            tutorial.shell(tmp_path, command)
    [script], [shown] = tutorial.blocks("sh"), tutorial.blocks("text")
    assert tutorial.shell(tmp_path, script, OPENSEARCH=opensearch.url, no_proxy="*") == shown
