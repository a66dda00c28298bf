# Tests on real OpenSearch and Solr servers, on loopback. The target fetches them into .engines/,
# with micromamba and Maven, and needs Linux with Java 17.

SERVERS := $(CURDIR)/.engines

.PHONY: test-search

test-search: $(VENV)/.installed $(SERVERS)/opensearch/.fetched $(SERVERS)/solr/.fetched
	QUERYSIM_SEARCH=1 $(BIN)/pytest $(PYTEST_FLAGS) tests/search

# The package leaves out a folder without which the server does not start.
$(SERVERS)/opensearch/.fetched:
	micromamba create --quiet --yes --prefix $(@D) --channel conda-forge opensearch=3.5
	mkdir -p $(@D)/libexec/opensearch/plugins
	touch $@

$(SERVERS)/solr/.fetched: tests/search/pom.xml
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< -DoutputDirectory=$(@D) dependency:copy-dependencies
	touch $@
