-- +goose Up

-- The program names the ledger's accounts, so a new one needs no migration.
ALTER TABLE spend DROP CONSTRAINT spend_purpose_check;
