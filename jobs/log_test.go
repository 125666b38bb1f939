package jobs

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestAnOutageIsLoggedOnceAndWithoutTheDSN(t *testing.T) {
	t.Parallel()
	_, refused := pgx.Connect(t.Context(), "postgres://theirrole@/theirdatabase?host="+t.TempDir())
	if refused == nil || !strings.Contains(refused.Error(), "theirrole") {
		t.Fatalf("connecting gave %v", refused)
	}
	var out strings.Builder
	log := slog.New(&riverLog{Handler: slog.NewTextHandler(&out, nil)})
	for range 3 {
		log.Info("routine")
		log.Error("cannot fetch", "err", refused.Error())
		log.Error("cannot elect", "err", refused)
	}
	if got := out.String(); strings.Count(got, "\n") != 2 || strings.Count(got, "err=store.unavailable\n") != 2 {
		t.Errorf("the log is:\n%s", got)
	}
}
