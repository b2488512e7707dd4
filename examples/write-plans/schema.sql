CREATE TABLE devices (id text PRIMARY KEY, last_seen timestamptz NOT NULL);

CREATE TABLE readings (
  id uuid PRIMARY KEY,
  device_id text NOT NULL REFERENCES devices,
  observed_at timestamptz NOT NULL,
  kpa double precision NOT NULL
);

CREATE TABLE errors (
  id uuid PRIMARY KEY,
  device_id text NOT NULL,
  occurred_at timestamptz NOT NULL,
  kind text NOT NULL,
  message text NOT NULL
);
