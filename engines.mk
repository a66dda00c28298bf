# Tests on real engines and servers. Each target fetches what it needs into .engines/, with Maven,
# Go and micromamba, and needs Linux with Java 17 and iproute2.
# DUMP=PATH also compares each engine with the local run on that input, built with any BUILD_FLAGS.

# The Python SDK, the Java runners and the Go programs must be of one release.
BEAM := 2.77.0
ENGINES := $(CURDIR)/.engines
GO_INSTALL := GOBIN=$(ENGINES)/bin go install

# Beam's servers listen on every interface, so the tests get a network that leads nowhere else.
# The process namespace stops whatever they leave running.
ENGINE_TESTS = QUERYSIM_ENGINES=$(ENGINES) QUERYSIM_DUMP=$(abspath $(DUMP)) \
	unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
	sh -c 'ip link set lo up && "$$@"' - $(ENGINES)/venv/bin/python -m pytest $(PYTEST_FLAGS)

ENGINE_TARGETS := test-flink test-spark test-prism
.PHONY: $(ENGINE_TARGETS) test-stores test-docker fetch

# All that these targets and test-search need, so that they can then run side by side.
fetch: $(addprefix $(ENGINES)/,venv/.installed conda/bin/weed \
	$(addprefix bin/,container emulator fake-gcs-server prism) \
	$(addsuffix /.fetched,flink flink-dist spark spark-dist hdfs opensearch solr))

test-flink: $(ENGINES)/flink/.fetched $(ENGINES)/flink-dist/.fetched
test-spark: $(ENGINES)/spark/.fetched $(ENGINES)/spark-dist/.fetched
test-prism: $(ENGINES)/bin/prism
$(ENGINE_TARGETS): test-%: $(ENGINES)/venv/.installed $(ENGINES)/bin/container $(ENGINES)/conda/bin/weed
	QUERYSIM_ENGINE=$* $(ENGINE_TESTS) tests/engines/test_engine.py

test-stores: $(ENGINES)/venv/.installed $(ENGINES)/conda/bin/weed $(ENGINES)/hdfs/.fetched \
		$(ENGINES)/bin/fake-gcs-server $(ENGINES)/bin/emulator
	$(ENGINE_TESTS) $(addprefix tests/engines/test_,stores.py bigtable.py dataflow.py)

test-docker: $(ENGINES)/venv/.installed $(ENGINES)/conda/bin/weed
	QUERYSIM_ENGINES=$(ENGINES) $(ENGINES)/venv/bin/python -m pytest $(wildcard tests/engines/test_docker.py tests/engines/test_compose*.py)

$(ENGINES)/venv/.installed: pyproject.toml engines.mk
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable ".[gcp,hdfs,s3]" apache-beam==$(BEAM) hypothesis pytest
	touch $@

$(ENGINES)/%/.fetched: tests/engines/pom.xml engines.mk
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< --activate-profiles $* -Dbeam.version=$(BEAM) \
		-DoutputDirectory=$(@D) dependency:copy-dependencies
	touch $@

# The clusters run from the projects' own packages, of the releases that the job servers hold.
$(ENGINES)/flink-dist/.fetched: PACKAGE := apache-flink-libraries==1.20.3
$(ENGINES)/spark-dist/.fetched: PACKAGE := pyspark==3.5.0
$(ENGINES)/flink-dist/.fetched $(ENGINES)/spark-dist/.fetched: | $(ENGINES)/venv/.installed
	rm -rf $(@D)
	$(ENGINES)/venv/bin/pip install --quiet --no-deps --no-compile --target $(@D) $(PACKAGE)
	touch $@

$(ENGINES)/bin/prism: engines.mk
	$(GO_INSTALL) github.com/apache/beam/sdks/v2/go/cmd/prism@v$(BEAM)

# The entry point of Beam's worker image, which is /opt/apache/beam/boot there.
$(ENGINES)/bin/container: engines.mk
	$(GO_INSTALL) github.com/apache/beam/sdks/v2/python/container@v$(BEAM)

$(ENGINES)/bin/emulator:
	$(GO_INSTALL) cloud.google.com/go/bigtable/cmd/emulator@v1.58.0

$(ENGINES)/bin/fake-gcs-server:
	$(GO_INSTALL) github.com/fsouza/fake-gcs-server@v1.56.1

$(ENGINES)/conda/bin/weed:
	micromamba create --quiet --yes --prefix $(ENGINES)/conda --channel conda-forge \
		seaweedfs docker-compose
