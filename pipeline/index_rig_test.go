package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"precedent/internal/config"
	"precedent/store"
)

// shopCode is a small repo in which several things share a name.
var shopCode = map[string]string{
	"billing/refund.go": `package billing

// MaxRefundDays is how long after a sale the money can go back.
const MaxRefundDays = 30

// Refund is money on its way back to a customer.
type Refund struct {
	Cents int
}

// IssueRefund pays a customer back, once the ledger has agreed.
func IssueRefund(ledger *Ledger, order string, days int) (*Refund, error) {
	if days > MaxRefundDays {
		return nil, fmt.Errorf("order %q is too old to refund after %d days", order, days)
	}
	if err := ledger.Close(); err != nil {
		return nil, fmt.Errorf("settling the books: %w", err)
	}
	return &Refund{Cents: roundCents(12.5)}, nil
}
`,
	"billing/ledger.go": `package billing

// Ledger keeps the books.
type Ledger struct{}

// Close balances the day's entries.
func (l *Ledger) Close() error { return nil }
`,
	"billing/money.go": "package billing\n\nfunc roundCents(amount float64) int {\n\treturn int(amount * 100)\n}\n",
	"billing/refund_test.go": `package billing

func TestOldOrder(t *testing.T) {
	_, err := IssueRefund(nil, "A7", 45)
	want(t, err, "order \"A7\" is too old to refund after 45 days")
}
`,
	"web/handler.go": `package web

// Socket is a customer's connection.
type Socket struct{}

// Close hangs up.
func (s *Socket) Close() error { return errors.New("connection reset by peer") }

// IssueRefund is named in this comment, and is not called by it.

func handleReturn(s *Socket, books *billing.Ledger) {
	defer s.Close()
	billing.IssueRefund(books, "A7", 3)
}
`,
	"web/routes.go":    "package web\n\nfunc routes() {\n\thandleReturn(nil, nil)\n\topen().Close()\n\tlog.Println(billing.IssueRefund)\n}\n",
	"api/refund.pb.go": "package api\n\ntype RefundRequest struct{}\n",
	"ios/Till.swift":   "func openTill() {\n    drawer.unlock()\n}\nopenTill()\n",
	"README.md":        "# Shop\n\nA customer can ask for a refund.\n",
}

func withCodeVectors(cfg *config.Config) { cfg.Search.Vectors = new(true) }

func (r *rig) writeTree(dir string, files map[string]string) string {
	r.t.Helper()
	for name, content := range files {
		check(r.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(r.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

// startIndex requests an update of acme/shop from dir, or from GitHub, and takes its job.
func (r *rig) startIndex(dir string) queuedJob {
	r.t.Helper()
	_, err := r.p.RequestIndex(r.t.Context(), IndexRequest{Repo: "acme/shop", Dir: dir})
	check(r.t, err)
	job, _ := r.nextJob()
	return job
}

func (r *rig) finishIndex(job queuedJob) IndexResult {
	r.t.Helper()
	check(r.t, r.runJob(job))
	result, err := r.p.IndexResult(r.t.Context(), job.ref.ID)
	check(r.t, err)
	return result
}

func (r *rig) indexFolder(dir string) IndexResult {
	r.t.Helper()
	return r.finishIndex(r.startIndex(dir))
}

// indexCode indexes the files as acme/shop, and returns their folder.
func (r *rig) indexCode(files map[string]string) string {
	r.t.Helper()
	dir := r.writeTree(r.t.TempDir(), files)
	r.indexFolder(dir)
	return dir
}

func (r *rig) indexedRepo() store.Repo {
	r.t.Helper()
	repo, err := r.store.EnsureRepo(r.t.Context(), "acme/shop")
	check(r.t, err)
	return repo
}

func (r *rig) searchWith(request SearchRequest) SearchAnswer {
	r.t.Helper()
	request.Repo = "acme/shop"
	answer, err := r.p.Search(r.t.Context(), request)
	check(r.t, err)
	return answer
}

func (r *rig) searchCode(query string) SearchAnswer {
	r.t.Helper()
	return r.searchWith(SearchRequest{Query: query})
}

// placesOf lists the first n results as path:line.
func placesOf(answer SearchAnswer, n int) string {
	var places []string
	for _, result := range answer.Results[:min(n, len(answer.Results))] {
		places = append(places, fmt.Sprintf("%s:%d", result.Path, result.Line))
	}
	return strings.Join(places, " ")
}

func indexCounts(result IndexResult) string {
	return fmt.Sprintf("%d files: +%d ~%d -%d", result.Files, result.Added, result.Changed, result.Removed)
}
