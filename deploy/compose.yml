# docker compose -f deploy/compose.yml up --detach
# Settings go in deploy/plangate.env. Without any, the log gives a link that creates the GitHub App.
name: plangate

services:
  plangate:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    env_file:
      - path: plangate.env
        required: false
    # plangate speaks plain HTTP: put a proxy that ends TLS in front of it.
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s

volumes:
  data:
