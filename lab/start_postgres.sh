#!/bin/sh
# The command of the lab's PostgreSQL image. Like the official image's, it makes a database only in an empty folder.
set -eu
data=/var/lib/postgresql/data

echo 'postgres:x:70:70::/:/bin/sh' >/etc/passwd
echo 'postgres:x:70:' >/etc/group
mkdir -p "$data" /var/run/postgresql /usr/share/zoneinfo
chown postgres:postgres "$data" /var/run/postgresql
chmod 700 "$data"

if [ -z "$(ls -A "$data")" ]; then
  TZ=GMT0 su postgres -c "$(command -v initdb) --no-sync --no-locale --auth=trust --pgdata=$data"
  echo 'host all all all trust' >>"$data/pg_hba.conf"
fi
su postgres -c "exec $(command -v postgres) -D $data -c listen_addresses='*' -c shared_buffers=16MB -c jit=off" &
server=$!
# On SIGTERM the server would wait for its clients to leave. On SIGINT it ends their sessions and shuts down cleanly.
trap 'kill -INT $server; wait $server; exit' TERM
wait $server
