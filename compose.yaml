# Untested: no container engine has run this file. See docs/server.md.
services:
  quoth:
    build: .
    command: [serve, --host, 0.0.0.0, --allow-remote, --allow-host, quoth]
    environment:
      QUOTH_DATABASE_URL: postgresql://quoth@postgres/quoth
      # Apart from the URL, so that no sign in it needs escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env. See docs/server.md.}
      QUOTH_OWNER_TOKEN: ${QUOTH_OWNER_TOKEN:-}
      QUOTH_METRICS_TOKEN: ${QUOTH_METRICS_TOKEN:-}
    ports:
      - 127.0.0.1:8766:8766
    volumes:
      - quoth:/data
    depends_on:
      postgres:
        condition: service_healthy
    # Reaps the processes that index in the background.
    init: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 60s
    restart: unless-stopped

  postgres:
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: quoth
      POSTGRES_DB: quoth
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env. See docs/server.md.}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, on which the server that sets up a new database does not listen.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, quoth]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

volumes:
  quoth:
  postgres:
