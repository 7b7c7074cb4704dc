# Temporal on PostgreSQL, its UI, and redraft's workers:
#
#     docker compose up --detach --scale worker=3
#     TEMPORAL_ADDRESS=127.0.0.1:7233 redraft run job.toml --task-queue redraft
#
# Temporal asks for no login here, so its ports are published on loopback only.
name: redraft

x-job: &job
  image: temporalio/admin-tools:1.31.2
  entrypoint: [/bin/sh]
  volumes: ["./deploy:/deploy:ro"]
  restart: on-failure:5

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 60s

services:
  postgres:
    image: postgres:16.10
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-temporal}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP, because the socket also answers while the database is still being created.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
    restart: unless-stopped

  schema:
    <<: *job
    command: [/deploy/schema.sh]
    environment:
      SQL_PASSWORD: *password
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.2
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yaml
    volumes: ["./deploy:/deploy:ro"]
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
    depends_on:
      schema: { condition: service_completed_successfully }
    restart: unless-stopped

  namespace:
    <<: *job
    command: [/deploy/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  ui:
    image: temporalio/ui:2.52.0
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
    depends_on:
      namespace: { condition: service_completed_successfully }
    restart: unless-stopped

  worker:
    build: .
    command: [redraft, worker]
    # For any other setting, such as REDRAFT_ENDPOINT_<NAME>_URL and REDRAFT_ENDPOINT_<NAME>_KEY.
    env_file:
      - { path: .env, required: false }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      REDRAFT_METRICS_ADDRESS: 0.0.0.0:9464
      # These come from your shell or from .env.
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      REDRAFT_MODEL:
      REDRAFT_MAX_CALLS:
      REDRAFT_REQUESTS_PER_MINUTE:
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as http; http.urlopen('http://127.0.0.1:9464/metrics')"]
    depends_on:
      namespace: { condition: service_completed_successfully }
    init: true # Reaps orphaned processes.
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15m # A stopping worker finishes the calls that it is paying for, then exits at once.
    restart: unless-stopped

volumes:
  postgres:
