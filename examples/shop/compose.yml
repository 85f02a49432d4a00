# A proxy, an app with a migration, PostgreSQL and a nightly backup. No registry is needed for the app:
#
#   export DB_PASSWORD=...
#   shoal deploy -c examples/shop/compose.yml shop

x-database-client: &database-client
  environment: {PGHOST: db, PGUSER: postgres}
  secrets: [db_password]
  networks: [back]

services:
  proxy:
    image: traefik:v3
    command:
      - --entrypoints.web.address=:80
      - --providers.file.filename=/routes.yml
      - --api.insecure
      - --ping
    configs:
      - {source: routes, target: /routes.yml}
    ports:
      - 80:80
      - 127.0.0.1:8080:8080  # The dashboard has no login, so only the nodes themselves reach it.
    networks: [front]
    healthcheck: {test: [CMD, traefik, healthcheck, --ping], interval: 2s}
    depends_on:
      app: {condition: service_healthy}

  app:
    <<: *database-client
    build: app
    image: shop-app
    init: true
    networks: [front, back]
    healthcheck: {test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8000/cgi-bin/products"], interval: 2s}
    depends_on:
      migrate: {condition: service_completed_successfully}
    deploy:
      labels:
        shoal.autoscale: min=2,max=6,cpu=70%
        shoal.rebalance: "true"
      resources:
        reservations: {cpus: "0.25"}
      update_config: {order: start-first, failure_action: rollback}

  # It runs at each deploy. The app's new tasks wait for it, and the old ones serve meanwhile.
  migrate:
    <<: *database-client
    image: shop-app
    command: [sql, --single-transaction, --file=/app/schema.sql]
    depends_on:
      db: {condition: service_healthy}

  db:
    image: postgres:15-alpine
    environment: {POSTGRES_PASSWORD_FILE: /run/secrets/db_password}
    secrets: [db_password]
    networks: [back]
    volumes: [data:/var/lib/postgresql/data]
    shm_size: 256m
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres], interval: 2s, start_period: 2m}

  # It keeps one dump for each day of the week. `shoal job run shop_backup` makes one now.
  backup:
    <<: *database-client
    image: postgres:15-alpine
    command:
      - sh
      - -ec
      - |
        PGPASSWORD=$$(cat /run/secrets/db_password) pg_dump --file=/backups/new.sql
        mv /backups/new.sql /backups/$$(date +%a).sql
    volumes: [backups:/backups]
    depends_on:
      db: {condition: service_healthy}
    deploy:
      labels:
        shoal.cron: 30 2 * * *
        shoal.cron.timezone: Europe/Berlin

networks:
  front:
  back:
    internal: true

volumes:
  data:
  backups:

secrets:
  db_password:
    environment: DB_PASSWORD

configs:
  routes:
    content: |
      http:
        routers:
          app: {rule: "PathPrefix(`/`)", service: app, middlewares: [cgi]}
        middlewares:
          cgi: {addPrefix: {prefix: /cgi-bin}}
        services:
          app: {loadBalancer: {servers: [{url: "http://app:8000"}]}}
