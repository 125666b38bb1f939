# precedent as a service: a database, the HTTP server and any number of workers.
#
#   PRECEDENT_HOME=.precedent precedent init && chmod -R a+rX .precedent
#   export PRECEDENT_API_TOKEN=$(openssl rand -hex 32)
#   docker compose up --detach --scale worker=3
#
# Keys come from the environment, or from a file .env beside this one. Both
# ports are on loopback only; put a proxy with TLS in front of the server.

x-precedent: &precedent
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    db:
      condition: service_healthy
  volumes:
    - ./.precedent:/etc/precedent:ro
  environment:
    PRECEDENT_PG_DSN: postgres://precedent@db/precedent?sslmode=disable
    PGPASSWORD: &password ${PRECEDENT_PG_PASSWORD:-change-this-password}
    PRECEDENT_API_TOKEN:
    PRECEDENT_WEBHOOK_SECRET:
    PRECEDENT_EMBED_API_KEY:
    PRECEDENT_LLM_API_KEY:
    OPENAI_API_KEY:
    PRECEDENT_OLD_EMBED_API_KEY:
    GITHUB_TOKEN:
    PRECEDENT_GITHUB_APP_KEY:
    # Add any other variable that a [[forge]] names.
    GITLAB_TOKEN:
    GITEA_TOKEN:
    FORGE_WEBHOOK_SECRET:

services:
  db:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    # The last three keep the values of statements out of the log.
    command: >-
      postgres -c max_connections=200 -c shared_buffers=256MB -c max_wal_size=2GB -c jit=off
      -c log_min_messages=log -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 512m
    environment:
      POSTGRES_USER: precedent
      POSTGRES_PASSWORD: *password
    ports:
      - 127.0.0.1:${PRECEDENT_PG_PORT-5433}:5432
    volumes:
      - data:/var/lib/postgresql
    healthcheck:
      # Over TCP, as the image first runs a server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=precedent]
      interval: 2s
      retries: 60

  serve:
    <<: *precedent
    command: [serve, --addr, "0.0.0.0:8080"]
    ports:
      - 127.0.0.1:${PRECEDENT_PORT:-8080}:8080

  worker:
    <<: *precedent
    command: [worker]

volumes:
  data:
