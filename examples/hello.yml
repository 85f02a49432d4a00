# The quick start's stack. Each replica answers with its own host name and the address of the client.
version: "3.8"

services:
  web:
    image: shoal-lab/whoami
    ports:
      - "8080:80"
    healthcheck:
      test: ["CMD", "wget", "-qO", "/dev/null", "http://127.0.0.1"]
      interval: 1s
    deploy:
      replicas: 3
