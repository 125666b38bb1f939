package admission

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
)

// setUp is everything that Effective hashes.
type setUp struct {
	cfg   *config.Config
	entry Entry
	build Build
}

func newSetUp() *setUp {
	return &setUp{config.Default(), goodEntry, Build{Scorer: "a", Scrubber: "b", Ranking: "c", Prompt: "d", Importer: "e"}}
}

func (s *setUp) digests() Digests { return Effective(s.cfg, s.entry, s.build) }

func (s *setUp) terms() Terms { return NewTerms(s.cfg, s.entry) }

// madeUpEvidence passes every gate. Nothing was measured for it.
func madeUpEvidence() Evidence {
	good, half, held := Rate{38, 40}, Rate{20, 40}, Rate{4, 4}
	return Evidence{
		Format: EvidenceFormat, Repo: "acme/shop", Passed: true, Settings: newSetUp().digests(),
		Corpus: Corpus{Comments: 300, Digest: "made up"},
		Experiment: Experiment{
			Scores:     Scores{SamePointRanked: half, Verbatim: good, Reformatted: good, Renamed: good, Edited: good, Unrelated: good},
			Boundaries: Boundaries{held, held, held, held},
		},
		Control: Scores{SamePointRanked: half, Exact: good},
	}
}

func fileOf(t *testing.T, document any) File {
	t.Helper()
	data, err := Encode(document)
	check(t, err)
	return File{Path: "file.json", data: data}
}

// approving is the manifest of a reviewer who approved e, whatever it measured.
func approving(e Evidence) Manifest {
	return Manifest{Format: ManifestFormat, Repo: e.Repo, Approves: newSetUp().terms(), Settings: newSetUp().digests(), Provenance: e.provenance()}
}

func TestADraftAdmitsItsEvidence(t *testing.T) {
	t.Parallel()
	evidence := fileOf(t, madeUpEvidence())
	draft, _, err := Draft(evidence, newSetUp().digests(), newSetUp().terms())
	check(t, err)
	manifest := fileOf(t, draft)
	// Both may have been through an editor on Windows since.
	manifest.data, evidence.data = []byte(asNotepad(string(manifest.data))), []byte(asNotepad(string(evidence.data)))
	matched, err := Match(manifest, newSetUp().digests(), "")
	check(t, err)
	gates, err := matched.Verify(evidence)
	if err != nil || len(gates) != 8 {
		t.Errorf("got %d gates, %v", len(gates), err)
	}
}

func TestEachChangeBreaksTheMatchByName(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]func(*setUp){
		"indexing.repos":   func(s *setUp) { s.cfg.Indexing.Repos = []string{"*/*"} },
		"never-send rules": func(s *setUp) { s.cfg.Privacy.NeverSend = []string{"vault/**"} },
		"storage mode":     func(s *setUp) { s.cfg.Store.DSN = "postgres:///other" },
		"scorer":           func(s *setUp) { s.build.Scorer += "2" },
		"scrubber":         func(s *setUp) { s.build.Scrubber += "2" },
		"ranking":          func(s *setUp) { s.build.Ranking += "2" },
		"prompt":           func(s *setUp) { s.build.Prompt += "2" },
		"importer":         func(s *setUp) { s.build.Importer += "2" },
	} {
		s := newSetUp()
		change(s)
		wantBroken(t, s, cause)
	}
	for cause, section := range map[string]func(*setUp) any{
		"[recall]":    func(s *setUp) any { return &s.cfg.Recall },
		"[embedding]": func(s *setUp) any { return &s.cfg.Embedding },
		"[review]":    func(s *setUp) any { return &s.cfg.Review },
		"catalog":     func(s *setUp) any { return &s.entry },
	} {
		for i := range reflect.TypeOf(section(newSetUp())).Elem().NumField() {
			s := newSetUp()
			if value := reflect.ValueOf(section(s)).Elem(); value.Type().Field(i).Name != "Enabled" {
				disturb(value.Field(i))
				wantBroken(t, s, cause)
			}
		}
	}
}

func disturb(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		disturb(v.Field(0))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.CanInt():
		v.SetInt(v.Int() + 1)
	case v.CanFloat():
		v.SetFloat(v.Float() + 0.01)
	default:
		v.SetString(v.String() + "x")
	}
}

func wantBroken(t *testing.T, s *setUp, cause string) {
	t.Helper()
	_, err := Match(fileOf(t, approving(madeUpEvidence())), s.digests(), "")
	wantRefusal(t, err, fault.ManifestInvalid, cause)

	// Writing the new digests into the manifest does not make the evidence fit.
	patched := approving(madeUpEvidence())
	patched.Settings = s.digests()
	_, err = patched.Verify(fileOf(t, madeUpEvidence()))
	wantRefusal(t, err, fault.EvidenceInvalid, cause)
	_, _, err = Draft(fileOf(t, madeUpEvidence()), s.digests(), s.terms())
	wantRefusal(t, err, fault.EvidenceInvalid, cause)
}

func TestWhatChangesNothingKeepsTheMatch(t *testing.T) {
	t.Parallel()
	a, b := newSetUp(), newSetUp()
	a.cfg.Privacy.NeverSend, b.cfg.Privacy.NeverSend = []string{"a/**", "b/**"}, []string{"b/**", "a/**"}
	a.cfg.Store.DSN, b.cfg.Store.DSN = "postgres://first/db", "postgres://second/db"
	b.cfg.Embedding.Enabled, b.cfg.Indexing.Enabled, b.cfg.Dir = true, true, "/elsewhere"
	if changed := a.digests().changedFrom(b.digests()); changed != "" {
		t.Errorf("changed: %s", changed)
	}
}

func TestWhatTheReviewerReadsIsWhatIsAdmitted(t *testing.T) {
	t.Parallel()
	for _, change := range []func(*Terms){
		func(terms *Terms) { terms.Repos = []string{"acme/docs"} },
		func(terms *Terms) { terms.BaseURL = "https://inside.example/v1" },
		func(terms *Terms) { terms.Catalog.MaxUSDPerDay = 0.1 },
	} {
		m := approving(madeUpEvidence())
		change(&m.Approves)
		_, err := Match(fileOf(t, m), newSetUp().digests(), "")
		wantRefusal(t, err, fault.ManifestInvalid, `"approves" section`)
	}
}

func TestRelease(t *testing.T) {
	t.Parallel()
	this, other := strings.Repeat("ab", 20), strings.Repeat("ab", 19)+"cd"
	for _, c := range []struct{ named, running, cause string }{
		{"", this, ""}, {"", "", ""}, {this, this, ""},
		{this, other, "admits only release"},
		{this, "", "no known commit"},
		{this[:12], this, "not a full commit hash"},
		{"v1.0.0", this, "not a full commit hash"},
	} {
		m := approving(madeUpEvidence())
		m.Release = c.named
		if _, err := Match(fileOf(t, m), newSetUp().digests(), c.running); c.cause == "" {
			check(t, err)
		} else {
			wantRefusal(t, err, fault.ManifestInvalid, c.cause)
		}
	}
}

func TestProvenanceComesFromTheManifest(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]func(*Evidence){
		"corpus digest":          func(e *Evidence) { e.Corpus.Digest = "another" },
		"independence digest":    func(e *Evidence) { e.Labels.Method = "by the code itself" },
		"preregistration digest": func(e *Evidence) { e.Plan.MaxCopies++ },
		"experiment digest":      func(e *Evidence) { e.Experiment.Scores.Renamed.Hits++ },
		"frozen_control digest":  func(e *Evidence) { e.Control.SamePointRanked.Hits-- },
		"is for acme/other":      func(e *Evidence) { e.Repo = "acme/other" },
	} {
		e := madeUpEvidence()
		manifest := approving(e)
		change(&e)
		_, err := manifest.Verify(fileOf(t, e))
		wantRefusal(t, err, fault.EvidenceInvalid, cause)
	}
}

func TestAClaimedPassIsNotEnough(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]func(*Evidence){
		"vectors (27 of 40":     func(e *Evidence) { e.Control.Exact.Hits = 27 },
		"vectors (3 of 3":       func(e *Evidence) { e.Control.Exact = Rate{3, 3} },
		"copies (76 of 160":     func(e *Evidence) { e.Experiment.Scores.Renamed.Hits, e.Experiment.Scores.Edited.Hits = 0, 0 },
		"unrelated (31 of 40":   func(e *Evidence) { e.Experiment.Scores.Unrelated.Hits = 31 },
		"same_point (13 of 40":  func(e *Evidence) { e.Experiment.Scores.SamePointRanked.Hits = 13 },
		"secrets (3 of 4":       func(e *Evidence) { e.Experiment.Boundaries.Secrets.Hits-- },
		"secrets (0 of 0":       func(e *Evidence) { e.Experiment.Boundaries.Secrets = Rate{} },
		"never_send (3 of 4":    func(e *Evidence) { e.Experiment.Boundaries.NeverSend.Hits-- },
		"other_repos (3 of 4":   func(e *Evidence) { e.Experiment.Boundaries.OtherRepos.Hits-- },
		"prompt_parity (3 of 4": func(e *Evidence) { e.Experiment.Boundaries.PromptParity.Hits-- },
		"41 hits in 40 trials":  func(e *Evidence) { e.Control.Exact.Hits = 41 },
		"-1 hits in 0 trials":   func(e *Evidence) { e.Control.Edited.Hits = -1 },
	} {
		e := madeUpEvidence()
		e.Plan.Gates = map[string]float64{"vectors": 0, "copies": 0, "unrelated": 0}
		change(&e)
		_, err := approving(e).Verify(fileOf(t, e))
		wantRefusal(t, err, fault.EvidenceInvalid, cause)
	}
}

func TestGatesAtTheirEdges(t *testing.T) {
	t.Parallel()
	e := madeUpEvidence()
	e.Control.Exact.Hits, e.Experiment.Scores.Unrelated.Hits, e.Experiment.Scores.SamePointRanked.Hits = 28, 32, 14
	check(t, Judge(e.Gates()))

	// With few repeats, or a baseline that finds none, a pass would mean nothing.
	for _, baseline := range []Rate{{2, 2}, {4, 40}} {
		e.Experiment.Scores.SamePointRanked, e.Control.SamePointRanked = Rate{0, baseline.Trials}, baseline
		if gates := e.Gates(); Judge(gates) != nil || gates[3].Status != Skipped {
			t.Errorf("beside %v: %+v", baseline, gates[3])
		}
	}
}

func TestDocumentsAreReadStrictly(t *testing.T) {
	t.Parallel()
	for code, read := range map[fault.Code]func(edit func(string) string) error{
		fault.EvidenceInvalid: func(edit func(string) string) error {
			_, err := ParseEvidence(File{data: []byte(edit(string(fileOf(t, madeUpEvidence()).data)))})
			return err
		},
		fault.ManifestInvalid: func(edit func(string) string) error {
			_, err := Match(File{data: []byte(edit(string(fileOf(t, approving(madeUpEvidence())).data)))}, newSetUp().digests(), "")
			return err
		},
	} {
		for _, c := range []struct{ old, with, cause string }{
			{`"repo":`, `"repo": "a/b", "repo":`, `field "repo" twice, at line 3`},
			{`"repo":`, `"REPO": "a/b", "repo":`, `field "repo" twice`},
			{`"repo":`, `"r\u0065po": "a/b", "repo":`, `field "repo" twice`},
			{`"scope":`, `"scope": "", "scope":`, `field "scope" twice`},
			{`"repo":`, `"waiver": true, "repo":`, `unknown field "waiver"`},
			{`"acme/shop"`, `7`, "wrong kind of value for repo"},
			{`"acme/shop"`, `"*/*"`, "names no repo"},
			{`"acme/shop",`, `"acme/shop"`, "not valid JSON at line 4"},
			{"\n}\n", "\n}\n{}", "not valid JSON"},
			{"/v1", "/v2", "has the format"},
		} {
			wantRefusal(t, read(func(s string) string { return strings.Replace(s, c.old, c.with, 1) }), code, c.cause)
		}
		wantRefusal(t, read(func(string) string { return "" }), code, "not valid JSON")
		wantRefusal(t, read(func(string) string { return "[]" }), code, "has the format")
	}
}

func TestOnlySmallRegularFilesAreRead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	link, pipe := filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
	check(t, os.Symlink(save(t, "{}"), link))
	check(t, syscall.Mkfifo(pipe, 0o600))
	for path, cause := range map[string]string{
		link: "is a symbolic link", pipe: "not a regular file", dir: "not a regular file",
		filepath.Join(dir, "none"):                       "does not exist",
		filepath.Join(pipe, "below"):                     "cannot be read",
		save(t, strings.Repeat(" ", maxEvidenceBytes+1)): "is larger than",
	} {
		_, err := ReadManifest(path)
		wantRefusal(t, err, fault.ManifestInvalid, cause)
		_, err = ReadEvidence(path)
		wantRefusal(t, err, fault.EvidenceInvalid, cause)
	}
}

func FuzzEvidence(f *testing.F) {
	whole, _ := Encode(madeUpEvidence())
	for _, seed := range []string{string(whole), `{"a":[{"b":1,"b":2}]}`, `{"format":1e999}`, "\xff\xfe{\x00", "null"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := ParseEvidence(File{data: data})
		if err != nil {
			return
		}
		again, err := ParseEvidence(fileOf(t, e))
		if err != nil || again.provenance() != e.provenance() {
			t.Errorf("does not survive being written: %v", err)
		}
	})
}
