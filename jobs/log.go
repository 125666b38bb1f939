package jobs

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"precedent/internal/fault"
)

// repeatAfter spaces out River's complaints. In an outage it makes one at every poll of every queue.
const repeatAfter = 30 * time.Second

// riverLog makes River's lines fit for our log.
type riverLog struct {
	slog.Handler
	lastSaid sync.Map // of time.Time, by message
}

// Enabled lowers River's routine lines to debug: ours say what matters.
func (h *riverLog) Enabled(ctx context.Context, level slog.Level) bool {
	if level < slog.LevelWarn {
		level = slog.LevelDebug
	}
	return h.Handler.Enabled(ctx, level)
}

func (h *riverLog) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn {
		if last, ok := h.lastSaid.Load(record.Message); ok && record.Time.Sub(last.(time.Time)) < repeatAfter {
			return nil
		}
		h.lastSaid.Store(record.Message, record.Time)
	}
	fit := slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		// pgx quotes the DSN's role, database and host, and River passes on only the text.
		if strings.Contains(attr.Value.String(), "failed to connect to") {
			attr.Value = slog.StringValue(string(fault.StoreUnavailable))
		}
		fit.AddAttrs(attr)
		return true
	})
	return h.Handler.Handle(ctx, fit)
}
