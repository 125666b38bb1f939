-- +goose Up

-- The part of a row that no provider has reported: the upper bounds of the calls
-- that are under way, or whose outcome is unknown. Earlier rows cannot be told apart.
ALTER TABLE spend
    ADD uncertain_tokens bigint NOT NULL DEFAULT 0,
    ADD uncertain_usd    numeric NOT NULL DEFAULT 0;
