# One server, with its store in a volume. docs/library.md has the steps.
services:
  tallyql:
    build: .
    restart: unless-stopped
    ports:
      - "127.0.0.1:4000:4000"
    environment:
      TALLYQL_JWT_SECRET: "${TALLYQL_JWT_SECRET:?Make a secret with openssl rand -hex 32}"
    volumes:
      - data:/data
    # The server takes up to ten seconds to finish its requests.
    stop_grace_period: 15s

volumes:
  data:
