# shellcheck shell=sh disable=SC2154
# Makes a cluster in $HOME/data from the files of the workspace, in order. $bin holds the server's programs.
set -e
export PGDATA="$HOME/data" PGHOST=127.0.0.1 PGUSER=postgres PGDATABASE=app PGCLIENTENCODING=UTF8
quiet() { "$@" >"$HOME/log" 2>&1 || { tail -n 8 "$HOME/log" "$HOME/server.log" 2>/dev/null | grep -v '^==>\|^$'; exit 1; }; }
sql() { "$bin/psql" -X -q -v ON_ERROR_STOP=1 -o /dev/null "$@"; }

echo "$PGPASSWORD" >"$HOME/password"
said=$("$bin/initdb" -U postgres --pwfile="$HOME/password" -A scram-sha-256 -E UTF8 --lc-collate=C --lc-ctype="$(locale -a | grep -ix 'c.utf-\?8' | head -n 1 | grep . || echo C)" \
	--lc-messages=C --wal-segsize=1 --no-sync 2>&1) || { echo "$bin/initdb does not work: $(echo "$said" | tail -n 8)"; exit 98; }
cat >"$PGDATA/pg_hba.conf" <<END
host app app 127.0.0.1/32 trust
host all postgres 127.0.0.1/32 scram-sha-256
END
# Nothing outlives a trial, so nothing need survive a crash.
cat >"$PGDATA/postgresql.conf" <<END
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
timezone = 'UTC'
log_timezone = 'UTC'
datestyle = 'iso, mdy'
default_text_search_config = 'pg_catalog.english'
shared_buffers = 32MB
temp_file_limit = 1GB
fsync = off
synchronous_commit = off
full_page_writes = off
wal_level = minimal
max_wal_senders = 0
min_wal_size = 2MB
autovacuum = off
jit = off
END
quiet "$bin/pg_ctl" -w -l "$HOME/server.log" start
sql -d postgres -c "CREATE DATABASE app" -c "CREATE ROLE app LOGIN"
# A seed that leaves a transaction open would otherwise lose its rows in silence.
for seed in */*; do
	test ! -f "$seed" || (cd "${seed%/*}" && sql -f "${seed#*/}" -c 'SET client_min_messages = error' -c COMMIT)
done
sql <<'END'
REVOKE ALL ON DATABASE app FROM PUBLIC, app;
GRANT CONNECT ON DATABASE app TO app;
REVOKE EXECUTE ON FUNCTION lo_create(oid), lo_creat(integer), lo_from_bytea(oid, bytea) FROM PUBLIC;
SELECT format(statement, nspname) FROM pg_namespace, unnest(ARRAY[
	'REVOKE CREATE ON SCHEMA %I FROM PUBLIC, app',
	'GRANT USAGE ON SCHEMA %I TO app',
	'GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA %I TO app',
	'GRANT USAGE, SELECT ON ALL SEQUENCES IN SCHEMA %I TO app'
]) statement WHERE nspname !~ '^(pg_|information_schema$)' \gexec
-- Each copy is a quarter of the size without the other databases.
ALTER DATABASE template0 IS_TEMPLATE false;
ALTER DATABASE template1 IS_TEMPLATE false;
DROP DATABASE template0;
DROP DATABASE template1;
DROP DATABASE postgres;
ANALYZE;
CHECKPOINT;
END
quiet "$bin/pg_ctl" -w stop
rm "$HOME/log" "$HOME/server.log" "$HOME/password"
