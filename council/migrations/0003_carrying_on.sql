-- A hash of the slug with the asker's key, which is random and made for this council alone.
-- NULL in older rows, which nobody can carry on.
ALTER TABLE councils ADD COLUMN key_hash TEXT;
-- What the search found, as JSON, for the wizards of a later sitting.
ALTER TABLE councils ADD COLUMN sources TEXT NOT NULL DEFAULT '[]';
-- How many requests have run the council, and a random name for the one that may write to it.
ALTER TABLE councils ADD COLUMN sittings INTEGER NOT NULL DEFAULT 1;
ALTER TABLE councils ADD COLUMN holder TEXT;
-- 1 if the council stopped and its question was given back, so that carrying on counts anew.
ALTER TABLE councils ADD COLUMN refunded INTEGER NOT NULL DEFAULT 0;

-- How many questions were given back because the caller left.
ALTER TABLE daily_counts ADD COLUMN forgiven INTEGER NOT NULL DEFAULT 0;
