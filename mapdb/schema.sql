-- The measurement database. `user_version` is the format version; docs/database.md describes the columns.
BEGIN IMMEDIATE;

PRAGMA application_id = 1095911764;  -- "ARIT"
PRAGMA user_version = 1;

CREATE TABLE IF NOT EXISTS platforms (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    device TEXT NOT NULL,
    compute_units INTEGER NOT NULL,
    driver TEXT NOT NULL,
    runtime TEXT NOT NULL,
    processor TEXT NOT NULL,
    facts TEXT NOT NULL,
    rates TEXT NOT NULL,
    collected_at TEXT NOT NULL,
    UNIQUE (device, compute_units, driver, runtime, processor)
) STRICT;

-- The recipe that won on a platform, for each version of the generator.
CREATE TABLE IF NOT EXISTS recipes (
    platform INTEGER NOT NULL REFERENCES platforms,
    generator INTEGER NOT NULL,
    fill TEXT NOT NULL,
    pitch TEXT NOT NULL,
    chunk INTEGER NOT NULL,
    reads TEXT NOT NULL,
    PRIMARY KEY (platform, generator)
) STRICT;

CREATE TABLE IF NOT EXISTS kernels (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    description BLOB NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS pairs (
    platform INTEGER NOT NULL REFERENCES platforms,
    kernel INTEGER NOT NULL REFERENCES kernels,
    generator INTEGER NOT NULL,
    run INTEGER NOT NULL,
    stage TEXT NOT NULL,
    fill TEXT NOT NULL,
    pitch TEXT NOT NULL,
    chunk INTEGER NOT NULL,
    reads TEXT NOT NULL,
    plan TEXT NOT NULL,
    cache_policy TEXT NOT NULL,
    naive_us REAL NOT NULL,
    staged_us REAL NOT NULL,
    uncertainty REAL NOT NULL,
    samples_us BLOB NOT NULL,
    UNIQUE (platform, kernel, generator, run, stage, fill, pitch, chunk, reads)
) STRICT;

CREATE TABLE IF NOT EXISTS failures (
    platform INTEGER NOT NULL REFERENCES platforms,
    kernel INTEGER NOT NULL REFERENCES kernels,
    generator INTEGER NOT NULL,
    run INTEGER NOT NULL,
    stage TEXT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL
) STRICT;

COMMIT;
