# Two nodes on PostgreSQL and Redis. Untested: it has never been run. See docs/install.md.
name: postern

x-node: &node
  build: ..
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}
  environment:
    POSTGRES_URL: postgres://postern:${POSTGRES_PASSWORD:?}@postgres/postern
    REDIS_HOST: redis
    API_KEY: ${API_KEY:?}
    API_JWT_SECRET: ${API_JWT_SECRET:?}
    AES_ENCRYPTION_SECRET: ${AES_ENCRYPTION_SECRET:?}

services:
  postern-1:
    <<: *node
    ports: ["127.0.0.1:3333:3333"]
  postern-2:
    <<: *node
    ports: ["127.0.0.1:3334:3333"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: postern
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postern]
      interval: 2s
      retries: 30

  # It holds only the schedule, which the nodes rebuild from PostgreSQL.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  postgres:
