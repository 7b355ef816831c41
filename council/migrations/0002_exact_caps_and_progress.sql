-- `ok`, `failed` or `off`. NULL until the search has been tried.
ALTER TABLE councils ADD COLUMN search TEXT;
-- In Unix seconds. A council that sits keeps moving it on, so one that has passed it is dead.
ALTER TABLE councils ADD COLUMN alive_until INTEGER;

-- A row has no slug, time or rowid, any of which could tie a caller to a question.
CREATE TABLE daily_counts (
    day    TEXT NOT NULL,
    -- A hash of the day with a visitor's id or an address.
    caller TEXT NOT NULL,
    used   INTEGER NOT NULL,
    PRIMARY KEY (day, caller)
) WITHOUT ROWID;
