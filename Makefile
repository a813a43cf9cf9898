# Needs only Python and make. Where uv is missing, it is installed in .tools/.
PYTHON ?= python3
UV := $(if $(shell command -v uv),uv,.tools/bin/uv)
TOOLS := $(filter .tools/%,$(UV))

.PHONY: demo test test-full uv

demo: $(TOOLS)
	@$(UV) run --frozen mcta demo

test: $(TOOLS)
	$(UV) run --frozen pytest -n 2 --dist loadfile

# Also the tests that need PostgreSQL, PgBouncer, MinIO, Chromium and Java on PATH. `.ci/run` installs those.
# The kernels' tests then run again with every index checked.
test-full: $(TOOLS)
	$(UV) run --locked --all-extras pytest --full -n 2 --dist loadfile --no-loadscope-reorder
	NUMBA_BOUNDSCHECK=1 $(UV) run --locked --all-extras pytest -n 2 tests/model tests/ranking tests/pipeline/test_lists.py --dist loadfile

uv: $(TOOLS)

# Debian and Ubuntu ship Python without one or both of pip and venv, so either will do.
.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv || \
		{ $(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv; }

# The passwords of docker-compose.yml.
.env:
	umask 077 && $(PYTHON) -c 'import secrets, sys; [print(name, secrets.token_hex(20), sep="=") for name in sys.argv[1:]]' \
		DATABASE_PASSWORD S3_SECRET_KEY API_TOKEN > $@
