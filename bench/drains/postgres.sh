# shellcheck shell=bash disable=SC2034,SC2154 # bench/drain sets and reads the variables.
# The mode json beside psql's COPY, into one table of a server with default settings, over TCP.
peer_name="psql COPY"

sql() { psql "$url" --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1 --command "$1"; }

start_destination() {
  local programs port home=$scratch/postgres unprivileged=()
  programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
  port=$(free_port)
  url=postgresql://postgres@127.0.0.1:$port/postgres
  mkdir "$home"
  if ((EUID == 0)); then
    chown nobody "$home"
    unprivileged=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
  fi
  env -C "$home" "${unprivileged[@]}" "$programs/initdb" -D data -U postgres -A trust -E UTF8 --no-locale >/dev/null
  env -C "$home" "${unprivileged[@]}" "$programs/postgres" -D data -h 127.0.0.1 -p "$port" -k '' 2>"$home/log" &
  await_port "$port"
  until pg_isready --quiet --dbname "$url"; do sleep 0.05; done
  sql 'CREATE TABLE events (id uuid PRIMARY KEY, topic text NOT NULL, received_at timestamptz NOT NULL,
    payload jsonb NOT NULL)'
  # The ids ascend, as the agent's do; random ones would slow the peer's index down.
  sed 's/\\/\\\\/g' "$events" |
    awk '{ printf "5f0c1d2e-3a4b-8c5d-8000-%012x\treadings\t2026-07-01 12:00:00.000+00\t%s\n", NR, $0 }' >"$home/rows"
}

sink_toml() { printf 'type = "postgres"\nurl = "%s"\ntable = "events"\n' "$url"; }

reset_destination() {
  sql 'TRUNCATE events'
  sql CHECKPOINT
}

run_peer() { sql 'COPY events FROM STDIN' <"$scratch/postgres/rows"; }

count_arrived() { sql 'SELECT count(*) FROM events'; }
