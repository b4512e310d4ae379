# The collector on PostgreSQL. docs/reference/collector.md gives the three files that go beside it.
name: mcp-roster

services:
  collector:
    build:
      context: ../..
      dockerfile: packaging/collector/Containerfile
    command: >-
      serve --host 0.0.0.0 --port 8470 --ingest-port 8471
      --url ${CONSOLE_URL:-https://localhost:8470}
      --tls-cert /run/secrets/cert --tls-key /run/secrets/key
    environment:
      MCP_ROSTER_DATABASE_URL: postgresql://roster@database/roster
      PGPASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
    env_file: .env
    secrets: [cert, key]
    ports:
      - "443:8471"
      - "${CONSOLE_BIND:-127.0.0.1}:8470:8470"
    networks: [default, database]
    depends_on:
      database: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8471), 5)"]
      interval: 30s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  database:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: roster
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
    volumes: [database:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, roster]
      interval: 5s
      retries: 24
    shm_size: 256mb
    restart: unless-stopped

networks:
  database: {internal: true}

secrets:
  cert: {file: cert.pem}
  key: {file: key.pem}

volumes:
  database:
