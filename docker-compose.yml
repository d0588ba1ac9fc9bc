# The three services on PostgreSQL and Qdrant, with Mailpit to receive the report. docs/stack.md says how to start it.
name: factwarden

x-factwarden: &factwarden
  build: .
  restart: unless-stopped
  # Running requests get 30 seconds to finish.
  stop_grace_period: 45s
  volumes:
    - models:/models
  environment:
    FACTWARDEN_ADMIN_KEY: ${FACTWARDEN_ADMIN_KEY:?set it in .env}
    FACTWARDEN_DATABASE_URL: postgres://factwarden:${POSTGRES_PASSWORD:?set it in .env}@postgres/factwarden
    FACTWARDEN_QDRANT_URL: http://qdrant:6334
    FACTWARDEN_QDRANT__KEY: ${QDRANT_KEY:?set it in .env}
    FACTWARDEN_SMTP_URL: ${FACTWARDEN_SMTP_URL:-smtp://mailpit:1025}
    FACTWARDEN_REPORT_FROM: ${FACTWARDEN_REPORT_FROM:-factwarden@example.org}
    FACTWARDEN_REPORT_TO: ${FACTWARDEN_REPORT_TO:-analysts@example.org}
    FACTWARDEN_PUBLIC_URL: ${FACTWARDEN_PUBLIC_URL:-http://127.0.0.1:8750}
  depends_on:
    postgres: { condition: service_healthy }
    qdrant: { condition: service_healthy }

services:
  drift:
    <<: *factwarden
    command: [serve, drift]
    ports: ["127.0.0.1:8750:8750"]

  # These wait for drift, so that the models are downloaded once.
  verify:
    <<: *factwarden
    command: [serve, verify]
    ports: ["127.0.0.1:8751:8750"]
    depends_on:
      drift: { condition: service_healthy }

  guard:
    <<: *factwarden
    command: [serve, guard]
    ports: ["127.0.0.1:8752:8750"]
    depends_on:
      drift: { condition: service_healthy }

  postgres:
    image: postgres:15.13-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: factwarden
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, factwarden]
      interval: 5s
      retries: 20

  qdrant:
    image: qdrant/qdrant:v1.18.2
    restart: unless-stopped
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_KEY:?set it in .env}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage
    healthcheck:
      # The image has no curl.
      test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/6334"]
      interval: 5s
      retries: 20

  mailpit:
    image: axllent/mailpit:v1.27.0
    restart: unless-stopped
    environment:
      MP_DATABASE: /data/mailpit.db
    volumes:
      - mail:/data
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      test: [CMD, /mailpit, readyz]
      interval: 15s

volumes:
  mail:
  models:
  postgres:
  qdrant:
