# Airflow, PostgreSQL, an S3 server with made-up logs, and the API. See docs/deployment.md.
#
#     make .env && docker compose up --build --wait
name: mcta

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: mcta
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run make .env}

x-settings: &settings
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  MCTA_LOGS_PATH: s3://mcta/demo/logs
  MCTA_LOGS_TRACKS: s3://mcta/demo/tracks.csv
  MCTA_STORE_URL: s3://mcta/store
  MCTA_SERVING_URL: postgresql://mcta:${DATABASE_PASSWORD:?run make .env}@postgres:5432/mcta

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 3m

services:
  postgres:
    image: postgres:18.1
    environment:
      POSTGRES_USER: mcta
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?run make .env}
    configs:
      - source: databases
        target: /docker-entrypoint-initdb.d/databases.sql
    volumes: [postgres:/var/lib/postgresql]
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mcta]
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port asks for keys, so the others stay inside the container.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -volume.max=0
      - -master.volumeSizeLimitMB=256
      - -master.volumePreallocate=false
      - -master.telemetry=false
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3-keys
    volumes: [s3:/data]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
    restart: unless-stopped

  demo-logs:
    build: .
    command: [demo, --write, "s3://mcta/demo"]
    environment: *settings
    depends_on:
      s3: {condition: service_healthy}

  airflow:
    build: .
    command: [airflow, --host, 0.0.0.0]
    init: true
    environment:
      <<: *settings
      MCTA_AIRFLOW_METADATA_URL: postgresql+psycopg://mcta:${DATABASE_PASSWORD:?run make .env}@postgres:5432/airflow
    volumes: [home:/data]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      postgres: {condition: service_healthy}
      demo-logs: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/api/v2/monitor/health')"]
    stop_grace_period: 20s
    restart: unless-stopped

  api:
    build: .
    command: [serve, --host, 0.0.0.0]
    environment:
      <<: *settings
      MCTA_SERVING_TOKEN: ${API_TOKEN:?run make .env}
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
    restart: unless-stopped

configs:
  databases:
    content: CREATE DATABASE airflow;

volumes:
  home:
  postgres:
  s3:
