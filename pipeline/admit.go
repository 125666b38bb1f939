package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline/internal/admission"
	"precedent/store"
)

// AdmissionStatus says whether bulk embedding may go ahead, and if not, why.
type AdmissionStatus struct {
	// State is not_needed (the local embedder), off, admitted, refused or
	// withdrawn; from Admit, also drafted.
	State string `json:"state"`
	// Mode is evidence or budget.
	Mode string `json:"mode"`
	// Repos holds the names or patterns that are admitted.
	Repos []string     `json:"repos"`
	Error *fault.Error `json:"error"`
}

func (p *Pipeline) admissionStatus(ctx context.Context) AdmissionStatus {
	if p.cfg.Embedding.Local() {
		return AdmissionStatus{State: "not_needed", Mode: p.cfg.Indexing.Admission, Repos: []string{}}
	}
	return p.describeGrant(p.currentGrant(ctx))
}

func (p *Pipeline) describeGrant(g grant, err error) AdmissionStatus {
	status := AdmissionStatus{State: "refused", Mode: p.cfg.Indexing.Admission, Repos: []string{}, Error: fault.From(store.Classify(err))}
	switch {
	case err == nil:
		status.State, status.Repos = "admitted", g.repos
	case fault.Is(err, fault.IndexingOff):
		status.State = "off"
	case fault.Is(err, fault.AdmissionWithdrawn):
		status.State = "withdrawn"
	}
	return status
}

// AdmitRequest asks for a check of admission or, if any field is set or the
// config names no manifest yet, for a draft of one.
type AdmitRequest struct {
	Draft bool
	// Evidence is the file to draft from. The default is the newest there is.
	Evidence string
	// PinRelease makes the draft admit this binary's commit alone.
	PinRelease bool
}

// Admission is the result of Admit.
type Admission struct {
	AdmissionStatus
	// Model and MaxUSDPerDay are the catalog's.
	Model        string  `json:"model"`
	MaxUSDPerDay float64 `json:"max_usd_per_day"`
	Gates        []Gate  `json:"gates"`
	// Manifest and Evidence are the files of a draft, to name in the config.
	Manifest string `json:"manifest,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Resumed counts the paused tasks that can now go on.
	Resumed int `json:"resumed"`
}

// Gate is one condition of admission, with what was measured against it.
type Gate struct {
	Name   string  `json:"name"`
	Title  string  `json:"title"`
	Hits   int     `json:"hits"`
	Trials int     `json:"trials"`
	Needs  float64 `json:"needs"`  // the least share that passes
	Status string  `json:"status"` // passed, failed or skipped
}

func publicGates(gates []admission.Gate) []Gate {
	public := make([]Gate, len(gates))
	for i, g := range gates {
		public[i] = Gate{Name: g.Name, Title: g.Title, Hits: g.Hits, Trials: g.Trials, Needs: g.Needs, Status: g.Status}
	}
	return public
}

// Admit drafts a manifest, or checks the one that the config names. A check
// that passes ends any withdrawal, and wakes the work that waited on it. A
// refusal comes with as much of the result as was learnt.
func (p *Pipeline) Admit(ctx context.Context, req AdmitRequest) (Admission, error) {
	if p.cfg.Embedding.Local() {
		return Admission{AdmissionStatus: p.admissionStatus(ctx), Gates: []Gate{}}, nil
	}
	var result Admission
	var g grant
	entry, err := p.switchedOn()
	switch {
	case err != nil:
	case req != AdmitRequest{} || p.cfg.Indexing.Admission == config.AdmitByEvidence && p.cfg.Indexing.Manifest == "":
		g, err = p.draft(entry, req, &result)
	default:
		if g, err = p.revalidate(ctx, entry); err == nil {
			result.Resumed, err = p.wakeWithdrawn(ctx)
		}
	}
	result.AdmissionStatus, result.Gates = p.describeGrant(g, err), publicGates(g.gates)
	result.Model, result.MaxUSDPerDay = entry.Model, entry.MaxUSDPerDay
	if result.Manifest != "" {
		result.State = "drafted"
	}
	return result, err
}

func (p *Pipeline) revalidate(ctx context.Context, entry admission.Entry) (grant, error) {
	// This also records a withdrawal that no worker has noticed yet.
	g, err := p.currentGrant(ctx)
	if p.cfg.Indexing.Admission == config.AdmitByBudget || err != nil && !fault.Is(err, fault.AdmissionWithdrawn) {
		return g, err
	}
	files, err := p.readAdmissionFiles()
	if err != nil {
		return grant{}, err
	}
	if g, err = p.verify(entry, files); err != nil {
		return g, err
	}
	// A new round even if nothing looks wrong from here: a worker that read
	// the files before they were rewritten with the same bytes must not object.
	return g, p.store.Readmit(ctx, p.admissionOf(entry, files))
}

func (p *Pipeline) wakeWithdrawn(ctx context.Context) (woken int, err error) {
	repos, err := p.store.Repos(ctx)
	if err != nil {
		return 0, err
	}
	for _, repo := range repos {
		err := p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
			tasks, err := tx.WakeTasks(ctx, fault.AdmissionWithdrawn)
			for _, task := range tasks {
				err = errors.Join(err, p.enqueue(ctx, tx, Stage(task.Kind), task.ID))
			}
			woken += len(tasks)
			return err
		})
		if err != nil && !fault.Is(err, fault.Purged) {
			return woken, err
		}
	}
	return woken, nil
}

// draft writes a manifest beside the evidence, and notes both files in result.
func (p *Pipeline) draft(entry admission.Entry, req AdmitRequest, result *Admission) (grant, error) {
	path, err := p.evidenceToDraft(req.Evidence)
	if err != nil {
		return grant{}, err
	}
	file, err := admission.ReadEvidence(path)
	if err != nil {
		return grant{}, err
	}
	manifest, gates, err := admission.Draft(file, p.effective(entry), admission.NewTerms(p.cfg, entry))
	g := grant{entry: entry, repos: p.scope(manifest.Repo), gates: gates}
	if err != nil {
		return g, err
	}
	if req.PinRelease {
		if manifest.Release = thisBuild().Release; manifest.Release == "" {
			return g, fault.New(fault.Usage, "this binary was built from no known commit, so a manifest cannot name it").
				WithHint("leave out --pin-release, or use a binary built from a clean git checkout")
		}
	}
	data, err := admission.Encode(manifest)
	if err != nil {
		return g, err
	}
	draft, err := p.writeDraft(filepath.Dir(path), data)
	if err != nil {
		return g, errCannotWrite(err)
	}
	result.Manifest, result.Evidence = draft, path
	return g, nil
}

func (p *Pipeline) evidenceToDraft(named string) (string, error) {
	if named != "" {
		return filepath.Abs(named)
	}
	// Walked as a file system, since the folder's own name may hold a glob's syntax.
	candidates, _ := fs.Glob(os.DirFS(p.cfg.Path(evalFolder)), "*/*/*/"+evidenceName)
	for i, name := range candidates {
		candidates[i] = filepath.Join(p.cfg.Path(evalFolder), name)
	}
	var newest time.Time
	for _, path := range append(candidates, p.cfg.Path(p.cfg.Indexing.Evidence)) {
		if info, err := os.Lstat(path); err == nil && !info.ModTime().Before(newest) {
			named, newest = path, info.ModTime()
		}
	}
	if named == "" {
		return "", fault.New(fault.EvidenceInvalid, "there is no evidence to draft a manifest from").
			WithHint("run `precedent eval --repo OWNER/NAME`; or set indexing.admission = %q to rely on the catalog's ceilings alone", config.AdmitByBudget)
	}
	return filepath.Abs(named)
}

// writeDraft overwrites nothing, and never takes the name that the config
// gives: a draft there would be admitted with nobody having read it.
func (p *Pipeline) writeDraft(dir string, data []byte) (string, error) {
	for n := 1; ; n++ {
		path := filepath.Join(dir, "manifest.json")
		if n > 1 {
			path = filepath.Join(dir, fmt.Sprintf("manifest-%d.json", n))
		}
		if samePlace(path, p.cfg.Path(p.cfg.Indexing.Manifest)) {
			continue
		}
		err := writeNew(path, data)
		if !errors.Is(err, fs.ErrExist) {
			return path, err
		}
		if earlier, err := admission.ReadManifest(path); err == nil && earlier.Holds(data) {
			return path, nil
		}
	}
}

// samePlace compares two paths, neither of which need exist, through any linked folder.
func samePlace(a, b string) bool {
	dirA, errA := os.Stat(filepath.Dir(a))
	dirB, errB := os.Stat(filepath.Dir(b))
	return errA == nil && errB == nil && os.SameFile(dirA, dirB) && strings.EqualFold(filepath.Base(a), filepath.Base(b))
}

func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func errCannotWrite(err error) error {
	return fault.New(fault.Usage, "cannot write the result: %v", err).WithCause(err).
		WithHint("use a folder that you may write to")
}
