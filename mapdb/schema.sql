-- The measurement database, format 3. docs/reference/database.md describes the columns.
-- No table is STRICT: SQLite before 3.37, as on RHEL 9, cannot parse that.

CREATE TABLE platforms (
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
);

-- The recipe that won on a platform, for each version of the generator.
CREATE TABLE recipes (
    platform INTEGER NOT NULL REFERENCES platforms,
    generator INTEGER NOT NULL,
    fill TEXT NOT NULL,
    pitch TEXT NOT NULL,
    chunk INTEGER NOT NULL,
    reads TEXT NOT NULL,
    PRIMARY KEY (platform, generator)
);

CREATE TABLE kernels (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    description BLOB NOT NULL
);

CREATE TABLE pairs (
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
);

CREATE TABLE failures (
    platform INTEGER NOT NULL REFERENCES platforms,
    kernel INTEGER NOT NULL REFERENCES kernels,
    generator INTEGER NOT NULL,
    run INTEGER NOT NULL,
    stage TEXT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL
);

CREATE INDEX failures_by_kernel ON failures (platform, kernel);

CREATE TABLE probes (
    platform INTEGER NOT NULL REFERENCES platforms,
    probe TEXT NOT NULL,
    version INTEGER NOT NULL,
    variant TEXT NOT NULL,
    status TEXT NOT NULL,  -- ok, unsupported or failed
    figures TEXT NOT NULL,  -- a JSON object
    note TEXT NOT NULL,
    measured_at TEXT NOT NULL,
    PRIMARY KEY (platform, probe, variant)
);

-- The files that added to a platform, here or on a machine that it came through.
CREATE TABLE origins (
    platform INTEGER NOT NULL REFERENCES platforms,
    sha256 TEXT NOT NULL,
    file TEXT NOT NULL,
    writer TEXT NOT NULL,
    note TEXT NOT NULL,
    collected_at TEXT NOT NULL,
    imported_at TEXT NOT NULL,
    pairs INTEGER NOT NULL,
    PRIMARY KEY (platform, sha256)
);

-- Catalogue MAPs that other people timed with their own kernels, for n by n outputs in groups of 16 by 16.
CREATE TABLE outside_pairs (
    platform INTEGER NOT NULL REFERENCES platforms,
    map INTEGER NOT NULL,
    n INTEGER NOT NULL,
    naive_us REAL NOT NULL,
    staged_us REAL NOT NULL,
    naive_spread REAL,
    staged_spread REAL,
    PRIMARY KEY (platform, map, n)
);

-- One for each record: the rows of `kind` (a table's name) that belong to a platform and a kernel or probe.
CREATE TABLE checksums (
    kind TEXT NOT NULL,
    platform INTEGER NOT NULL,
    name TEXT NOT NULL,
    crc32 INTEGER NOT NULL,
    PRIMARY KEY (kind, platform, name)
) WITHOUT ROWID;
