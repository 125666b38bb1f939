// Package migrations embeds the numbered SQL files that build the schema.
// A released file never changes: add another.
package migrations

import "embed"

// Files holds the migrations, in goose's format.
//
//go:embed *.sql
var Files embed.FS
