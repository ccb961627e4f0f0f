-- Every BLOB but `folder` is an XXH3 checksum followed by CBOR.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL,
    -- A hash of the spec as it was first given, for `run --resume`.
    identity TEXT NOT NULL,
    request_key TEXT UNIQUE,
    -- The spec file's folder. NULL for a submitted run, whose command must never start by itself.
    folder BLOB,
    -- What `status --json` prints.
    status TEXT NOT NULL
) STRICT;

-- The last checkpoint: 'spec', 'ledger' and 'core' at position 0, and each 'island'.
CREATE TABLE parts (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind TEXT NOT NULL,
    position INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (run, kind, position)
) STRICT;

CREATE TABLE history (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    generation INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (run, generation)
) STRICT;

CREATE TABLE evaluations (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    generation INTEGER NOT NULL,
    island INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (run, generation, island)
) STRICT;

-- Orders for a run that another process owns, and the owner's answers.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    body BLOB NOT NULL,
    answer BLOB
) STRICT;
