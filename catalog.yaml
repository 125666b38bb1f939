# The one remote embedding configuration that bulk indexing may use, with its
# price and its ceilings. Copy this file beside config.toml and fill it in as
# docs/bulk-indexing.md shows. precedent chooses no model, price or key for you.
configurations: []
