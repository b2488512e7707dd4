# A demo: simulated sensors post to outboxd, which writes to PostgreSQL, and Prometheus watches.
# docs/install.md has the steps. The secrets are public, so only loopback ports are published.
services:
  sensors:
    image: docker.io/library/node:22-alpine
    command: [node, /examples/write-plans/sensors.js]
    user: node
    environment:
      INGEST_URL: http://outboxd:3000
      INGEST_TOKEN: &ingest-token demo-ingest-token
    volumes:
      - ../../examples:/examples:ro
    restart: on-failure
    depends_on: [outboxd]

  # It does not depend on postgres: it accepts messages whether that is up or not.
  outboxd:
    build: ../..
    environment:
      OUTBOXD_CONFIG: /etc/outboxd.toml
      OUTBOXD_INGEST_TOKEN: *ingest-token
      DATABASE_URL: postgresql://postgres:demo-password@postgres/postgres
    ports:
      - 127.0.0.1:3000:3000
      - 127.0.0.1:3001:3001
    volumes:
      - ../../examples/write-plans/outboxd.toml:/etc/outboxd.toml:ro
      - outbox:/var/lib/outboxd
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

  postgres:
    image: docker.io/library/postgres:15-alpine
    environment:
      POSTGRES_PASSWORD: demo-password
    volumes:
      - ../../examples/write-plans/schema.sql:/docker-entrypoint-initdb.d/schema.sql:ro
      - postgres:/var/lib/postgresql/data

  prometheus:
    image: docker.io/prom/prometheus:v2.53.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro

volumes:
  outbox:
  postgres:
