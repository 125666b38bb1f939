package pipeline

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakehistory"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/models"
	"precedent/store"
)

const admissionCatalog = `configurations:
  - {credential_env: PRECEDENT_TEST_UNSET_KEY, provider: openai, model: text-embedding-3-small, model_revision: r1,
     dimensions: 128, usd_per_million_tokens: 0.02, pricing_revision: p1, egress_revision: egress-1, residency: openai,
     max_tokens_per_request: 4000, max_usd_per_day: 2}
`

// admissionRig has a remote embedder and a catalog, and names a manifest and
// evidence that are not there yet.
type admissionRig struct {
	*rig
	ai   *fakeopenai.Server
	shop store.Repo
}

func newAdmissionRig(t *testing.T, adjust ...func(*config.Config)) *admissionRig {
	t.Helper()
	r := &admissionRig{ai: &fakeopenai.Server{}}
	server := httptest.NewServer(r.ai)
	t.Cleanup(server.Close)
	r.rig = newRig(t, append([]func(*config.Config){func(cfg *config.Config) {
		cfg.Embedding.Provider, cfg.Embedding.Dim, cfg.Embedding.BaseURL = "openai", 128, server.URL+"/v1"
		cfg.Indexing.Enabled, cfg.Indexing.Manifest, cfg.Indexing.Evidence = true, "manifest.json", "evidence.json"
	}}, adjust...)...)
	r.save("catalog.yaml", admissionCatalog)
	var err error
	r.shop, err = r.store.EnsureRepo(t.Context(), "acme/shop")
	check(t, err)
	return r
}

// another is a second process with the same files and, but for adjust, the same settings.
func (r *admissionRig) another(adjust ...func(*config.Config)) *admissionRig {
	same := func(cfg *config.Config) { *cfg = *r.cfg }
	return &admissionRig{r.restarted(append([]func(*config.Config){same}, adjust...)...), r.ai, r.shop}
}

func (r *admissionRig) save(name, content string) {
	r.t.Helper()
	check(r.t, os.RemoveAll(r.cfg.Path(name)))
	check(r.t, os.WriteFile(r.cfg.Path(name), []byte(content), 0o644))
}

func (r *admissionRig) contents(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(r.cfg.Path(name))
	check(r.t, err)
	return string(data)
}

// approve writes made-up measurements that pass, and their manifest under the configured name.
func (r *admissionRig) approve() {
	r.t.Helper()
	entry, err := r.p.models.CatalogEntry()
	check(r.t, err)
	all := admission.Rate{Hits: 30, Trials: 30}
	evidence, err := admission.Encode(admission.Evidence{
		Format: admission.EvidenceFormat, Repo: r.shop.Name, Settings: r.p.models.Effective(entry), Control: admission.Scores{Exact: all},
		Experiment: admission.Experiment{
			Scores:     admission.Scores{Verbatim: all, Unrelated: all},
			Boundaries: admission.Boundaries{Secrets: all, NeverSend: all, OtherRepos: all, PromptParity: all},
		},
	})
	check(r.t, err)
	r.save(r.cfg.Indexing.Evidence, string(evidence))
	draft, err := r.p.Admit(r.t.Context(), AdmitRequest{Draft: true})
	check(r.t, err)
	check(r.t, os.Rename(draft.Manifest, r.cfg.Path(r.cfg.Indexing.Manifest)))
}

func (r *admissionRig) refusal() error {
	_, err := r.p.models.Admitted(r.t.Context(), r.shop)
	return err
}

func (r *admissionRig) wantRefusal(code fault.Code, cause string) {
	r.t.Helper()
	if err := r.refusal(); !fault.Is(err, code) || !strings.Contains(err.Error(), cause) || fault.From(err).Hint == "" {
		r.t.Fatalf("got %+v, want %s with %q and a hint", fault.From(err), code, cause)
	}
}

func (r *admissionRig) remember(comments []finding.Occurrence) {
	r.t.Helper()
	check(r.t, r.store.Write(r.t.Context(), store.Fence{Repo: r.shop}, func(tx *store.Tx) error {
		_, err := tx.PutOccurrences(r.t.Context(), comments)
		return err
	}))
}

func TestBulkEmbeddingIsOffByDefaultAndThenReadsNothing(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.approve()
	check(t, r.refusal())

	// A process that read either file now would refuse for that, and withdraw the admission.
	off := r.another(func(cfg *config.Config) {
		cfg.Indexing.Enabled, cfg.Dir = config.Default().Indexing.Enabled, t.TempDir()
	})
	off.wantRefusal(fault.IndexingOff, "is off")
	_, err := off.p.Admit(t.Context(), AdmitRequest{})
	wantCode(t, err, fault.IndexingOff)
	wantSame(t, "state", off.p.admissionStatus(t.Context()).State, "off")
	check(t, r.refusal())
}

func TestNoEmbedderIsBuiltBeforeAdmission(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	e, err := r.p.models.Embedder(t.Context(), r.shop, models.Bulk)
	if e != nil || !fault.Is(err, fault.ManifestInvalid) {
		t.Fatalf("got %v, %v", e, err)
	}
	r.approve()
	e, err = r.p.models.Embedder(t.Context(), r.shop, models.Bulk)
	check(t, err)
	_, err = e.Embed(t.Context(), []scrub.Text{scrub.Const("total += price")})
	check(t, err)

	// Not even an embedder that is already in hand outlives the admission.
	check(t, os.Remove(r.cfg.Path("evidence.json")))
	_, err = e.Embed(t.Context(), []scrub.Text{scrub.Const("total -= refund")})
	wantCode(t, err, fault.AdmissionWithdrawn)
	wantSame(t, "requests", len(r.ai.Requests("")), 1)
}

func TestAdmissionDoesNotTurnOnMemory(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t, func(cfg *config.Config) { cfg.Embedding.Enabled = false })
	r.approve()
	check(t, r.refusal())
	for _, purpose := range []models.Purpose{models.Recall, models.Write, models.Bulk} {
		_, err := r.p.models.Embedder(t.Context(), r.shop, purpose)
		wantCode(t, err, fault.EmbeddingOff)
	}
}

func TestAdmissionScope(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode  string
		repos []string
		want  string
	}{
		{config.AdmitByBudget, nil, "acme/shop acme/web other/app "},
		{config.AdmitByBudget, []string{"Other/*"}, "other/app "},
		{config.AdmitByEvidence, nil, "acme/shop "},
		{config.AdmitByEvidence, []string{"acme/*"}, "acme/shop acme/web "},
	} {
		r := newAdmissionRig(t, func(cfg *config.Config) { cfg.Indexing.Admission, cfg.Indexing.Repos = c.mode, c.repos })
		if c.mode == config.AdmitByEvidence {
			r.approve()
		}
		admitted := ""
		for _, name := range []string{"acme/shop", "acme/web", "other/app"} {
			if entry, err := r.p.models.Admitted(t.Context(), store.Repo{Name: name}); err == nil && entry.MaxUSDPerDay == 2 {
				admitted += name + " "
			} else if why := fault.From(err); why != nil && !strings.Contains(why.Hint, "indexing.repos") {
				t.Errorf("%s: the hint %q does not name the setting", c.mode, why.Hint)
			}
		}
		wantSame(t, c.mode, admitted, c.want)
	}
}

func TestBothFilesAreNeededAndTheManifestComesFirst(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.approve()
	r.another(func(cfg *config.Config) { cfg.Indexing.Manifest = "" }).wantRefusal(fault.ManifestInvalid, "indexing.manifest names no")
	r.another(func(cfg *config.Config) { cfg.Indexing.Evidence = "" }).wantRefusal(fault.EvidenceInvalid, "indexing.evidence names no")

	r.save("evidence.json", "{")
	r.wantRefusal(fault.EvidenceInvalid, "not valid JSON")
	r.another(func(cfg *config.Config) { cfg.Recall.MinConfidence = 0.01 }).wantRefusal(fault.ManifestInvalid, "[recall]")
}

func TestAChangedCatalogNeedsARestartAndNewEvidence(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.approve()
	r.save("catalog.yaml", strings.Replace(admissionCatalog, "max_usd_per_day: 2", "max_usd_per_day: 200", 1))
	entry, err := r.p.models.Admitted(t.Context(), r.shop)
	check(t, err)
	wantSame(t, "the running process's ceiling", entry.MaxUSDPerDay, 2)

	restarted := r.another(func(cfg *config.Config) { cfg.Indexing.Manifest, cfg.Indexing.Evidence = "m2.json", "e2.json" })
	r.another().wantRefusal(fault.ManifestInvalid, "the catalog's entry")
	restarted.approve()
	check(t, restarted.refusal())
	check(t, r.refusal()) // old and new workers run side by side
}

func TestAGrowingRepoStaysAdmitted(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.approve()
	r.remember(fakehistory.Comments(10))
	check(t, r.refusal())
}

func TestWithdrawalHoldsUntilAdmitRevalidates(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.approve()
	check(t, r.refusal())
	for _, name := range []string{"manifest.json", "evidence.json"} {
		path, original := r.cfg.Path(name), r.contents(name)
		aside := filepath.Join(t.TempDir(), name)
		for _, c := range []struct {
			cause  string
			change func()
		}{
			{"does not exist", func() { check(t, os.Remove(path)) }},
			{"was replaced", func() { r.save(name, original+"\n") }},
			{"was replaced", func() { r.save(aside, original); check(t, os.Rename(aside, path)) }},
			{"is a symbolic link", func() { check(t, os.Rename(path, aside)); check(t, os.Symlink(aside, path)) }},
			{"is not a regular file", func() { check(t, os.Remove(path)); check(t, os.Mkdir(path, 0o755)) }},
		} {
			c.change()
			r.wantRefusal(fault.AdmissionWithdrawn, name+" "+c.cause)
			r.save(name, original)
			r.wantRefusal(fault.AdmissionWithdrawn, c.cause)
			r.another().wantRefusal(fault.AdmissionWithdrawn, c.cause)
			wantSame(t, "state", r.p.admissionStatus(t.Context()).State, "withdrawn")

			_, err := r.another().p.Admit(t.Context(), AdmitRequest{})
			check(t, err)
			check(t, r.refusal())
		}
	}
}

func TestANewProcessSeesAReplacedFileAndAdmitChecksIt(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.approve()
	check(t, r.refusal())
	r.save("evidence.json", strings.Replace(r.contents("evidence.json"), `"hits": 30`, `"hits": 29`, 1))
	r.another().wantRefusal(fault.AdmissionWithdrawn, "was replaced")
	_, err := r.another().p.Admit(t.Context(), AdmitRequest{})
	wantCode(t, err, fault.EvidenceInvalid)
	r.wantRefusal(fault.AdmissionWithdrawn, "was replaced")
}

func TestAWithdrawalThatPostgresMissedIsKept(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.approve()
	check(t, r.refusal())
	alter := func(sql string) {
		_, err := r.store.Pool().Exec(t.Context(), `ALTER TABLE admissions `+sql)
		check(t, err)
	}
	alter(`ADD CONSTRAINT refuse CHECK (withdrawn = '')`)
	check(t, os.Rename(r.cfg.Path("manifest.json"), r.cfg.Path("aside")))
	if r.refusal() == nil {
		t.Fatal("admitted without a manifest")
	}
	check(t, os.Rename(r.cfg.Path("aside"), r.cfg.Path("manifest.json")))
	alter(`DROP CONSTRAINT refuse`)
	r.wantRefusal(fault.AdmissionWithdrawn, "does not exist")
	r.another().wantRefusal(fault.AdmissionWithdrawn, "does not exist")
}

func TestWorkersAdmitAtOnce(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.approve()
	var workers sync.WaitGroup
	for _, worker := range []*admissionRig{r, r, r.another(), r.another(), r.another()} {
		workers.Go(func() {
			if err := worker.refusal(); err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	wantSame(t, "admissions", r.count(`SELECT count(*) FROM admissions`), 1)
}

func TestADraftAdmitsNothingAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	_, err := r.p.Admit(t.Context(), AdmitRequest{Draft: true})
	wantCode(t, err, fault.EvidenceInvalid)

	r.approve()
	check(t, os.Remove(r.cfg.Path("manifest.json")))
	r.save("manifest-2.json", "someone's notes")
	for range 2 {
		draft, err := r.p.Admit(t.Context(), AdmitRequest{Draft: true})
		check(t, err)
		wantSame(t, "draft", draft.State+" "+filepath.Base(draft.Manifest), "drafted manifest-3.json")
	}
	wantSame(t, "the other file", r.contents("manifest-2.json"), "someone's notes")
	r.wantRefusal(fault.ManifestInvalid, "does not exist")

	// A test binary has no commit stamped in it.
	_, err = r.p.Admit(t.Context(), AdmitRequest{PinRelease: true})
	wantCode(t, err, fault.Usage)
}
