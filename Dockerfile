FROM python:3.14-slim-bookworm

# LightGBM and implicit need OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv==0.14.0

WORKDIR /app
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-cache --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-cache --no-editable

RUN useradd --create-home mcta && install -d -o mcta /data
USER mcta
WORKDIR /data
ENV PATH=/app/.venv/bin:$PATH MCTA_HOME=/data NUMBA_CACHE_DIR=/data/numba
ENTRYPOINT ["mcta"]
CMD ["--help"]
