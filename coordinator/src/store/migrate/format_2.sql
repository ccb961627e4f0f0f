-- `identity` is now a hash of the resolved spec, and this one of the spec as its user wrote it. It is NULL
-- for a run from format 1, whose `identity` says only whether it has been extended.
ALTER TABLE runs ADD COLUMN written TEXT;
-- Those who waited for an answer were of the earlier release.
DELETE FROM requests;
