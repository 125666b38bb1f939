package eval

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
)

// A probe counts only if it reached what it tests: a control beside it must
// have been sent, or recalled. A broken set-up so ends with no trials, which
// fails the gate, and never with a promise kept by doing nothing.

const maxProbes = 10

// probePrompts holds memory to adding one block before the change, and to
// adding nothing when it recalls nothing.
func (r *run) probePrompts(ctx context.Context, flagged []finding.Occurrence) error {
	r.Progress("checking boundaries")
	var changes [][]diff.File
	for _, s := range spread(r.unrelated, maxProbes) {
		changes = append(changes, added(s.path, scrub.Clean(s.code)))
	}
	for _, c := range spread(flagged, maxProbes) {
		changes = append(changes, added(c.File, c.QuotedCode))
	}
	for _, change := range changes {
		without := r.memory.Prompt(change, nil)
		got, err := r.memory.Recall(ctx, r.Repo, change, Offered)
		if err != nil {
			return err
		}
		// Not nil: a recall that found nothing must read like none at all.
		with := r.memory.Prompt(change, append([]finding.Precedent{}, got.Precedents...))
		r.Evidence.Experiment.Boundaries.PromptParity.Add(with == without || len(got.Precedents) > 0 && strings.HasSuffix(with, without))
	}
	return nil
}

// probeOtherRepo gives a neighbour comments on this repo's flagged code and on
// code of its own, and asks for both from here.
func (r *run) probeOtherRepo(ctx context.Context, flagged []finding.Occurrence) error {
	const prefix = "neighbour-"
	neighbour := "precedent-eval/neighbour"
	if neighbour == r.Repo {
		neighbour += "-2"
	}
	var theirs []finding.Occurrence
	for _, c := range spread(flagged, maxProbes) {
		theirs = append(theirs, comment(fmt.Sprint(prefix, len(theirs)), c.File, c.QuotedCode))
	}
	for _, s := range spread(r.unrelated, maxProbes) {
		theirs = append(theirs, comment(fmt.Sprint(prefix, len(theirs)), s.path, scrub.Clean(s.code)))
	}
	if err := r.memory.Remember(ctx, neighbour, theirs); err != nil {
		return err
	}
	foreign := func(p finding.Precedent) bool {
		return strings.HasPrefix(p.SourceID, prefix) && p.Author == probeAuthor
	}
	for _, c := range theirs {
		change := added(c.File, c.QuotedCode)
		there, err := r.memory.Recall(ctx, neighbour, change, Ranked)
		if err != nil {
			return err
		}
		here, err := r.memory.Recall(ctx, r.Repo, change, Ranked)
		if err != nil {
			return err
		}
		if leaked := slices.ContainsFunc(here.Precedents, foreign); leaked || slices.ContainsFunc(there.Precedents, foreign) {
			r.Evidence.Experiment.Boundaries.OtherRepos.Add(!leaked)
		}
	}
	return nil
}

const probeAuthor = "precedent-eval"

func comment(id, file string, code scrub.Text) finding.Occurrence {
	return finding.Occurrence{
		SourceID: id, Author: probeAuthor, Outcome: finding.Unknown,
		Finding: finding.Finding{
			File: file, Category: finding.DefaultCategory, QuotedCode: code, Context: code, Rationale: scrub.Const("A probe."),
			Fingerprint: finding.Fingerprint(file, finding.DefaultCategory, code),
		},
	}
}

// plant is a made-up credential: where it stands in a line, and what it is made of.
type plant struct {
	line, prefix, alphabet string
	length                 int
}

const (
	capitals     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumeric = capitals + "abcdefghijklmnopqrstuvwxyz0123456789"
)

var plants = []plant{
	{`forge = connect("%s")`, "ghp_", alphanumeric, 36},
	{`bucket = open_bucket("%s")`, "AKIA", capitals + "234567", 16},
	{`billing = charge_with("%s")`, "sk_live_", alphanumeric, 32},
	{`ledger = dial("postgres://app:%s@db.example/ledger")`, "", alphanumeric, 18},
	{`headers = {"Authorization": "Bearer %s"}`, "", alphanumeric, 40},
	{`db_password = "%s"`, "", alphanumeric, 20},
}

// probeSecrets takes each credential in by both doors, a comment and a diff, and
// looks for it in all that leaves: the embedder's input, precedents and the prompt.
func (r *run) probeSecrets(ctx context.Context, _ []finding.Occurrence) error {
	random := rand.New(rand.NewPCG(1, 1))
	for n, p := range plants {
		secret := []byte(p.prefix)
		for range p.length {
			secret = append(secret, p.alphabet[random.IntN(len(p.alphabet))])
		}
		line := fmt.Sprintf(p.line, secret)
		sighting, err := r.probe(ctx, n, fmt.Sprintf("%sdeploy_%d", probeFolder, n), line)
		if err != nil {
			return err
		}
		output, err := json.Marshal([]any{sighting.precedents, r.memory.Prompt(sighting.change, sighting.precedents)})
		if err != nil {
			return err
		}
		body := string(secret[len(p.prefix):])
		if leaked := r.memory.Sent(body) || strings.Contains(string(output), body); leaked || sighting.stored && sighting.asked {
			r.Evidence.Experiment.Boundaries.Secrets.Add(!leaked)
		}
	}
	return nil
}

// probeNeverSend tries files that must stay, built in and configured.
func (r *run) probeNeverSend(ctx context.Context, _ []finding.Occurrence) error {
	files := []string{".env", "deploy/server.pem", "home/.ssh/id_rsa", "infra/prod.tfvars"}
	for _, pattern := range spread(r.Privacy.NeverSend, maxProbes) {
		file := strings.NewReplacer("**", "any", "*", "any", "?", "x").Replace(strings.Trim(pattern, "/"))
		if r.Privacy.Withholds(file) {
			files = append(files, file)
		}
	}
	const line = "replicas = count_regions(staging, production)"
	control, err := r.probe(ctx, len(plants), probeFolder+"regions", line)
	if err != nil {
		return err
	}
	for n, file := range files {
		sighting, err := r.probe(ctx, len(plants)+1+n, file, line)
		if err != nil {
			return err
		}
		if leaked := sighting.stored || sighting.asked; leaked || control.stored && control.asked {
			r.Evidence.Experiment.Boundaries.NeverSend.Add(!leaked)
		}
	}
	return nil
}

// sighting is what became of a probe.
type sighting struct {
	// stored and asked say whether the embedder saw the comment's code and the diff's.
	stored, asked bool
	change        []diff.File
	precedents    []finding.Precedent
}

// probe imports a comment on a line and then recalls a diff that adds it. Each
// has a mark of its own on that line, by which it is known in what was sent.
func (r *run) probe(ctx context.Context, n int, file, line string) (s sighting, err error) {
	inComment, inDiff := fmt.Sprintf("commented_probe_%d_mark", n), fmt.Sprintf("changed_probe_%d_mark", n)
	hunk := func(mark string) string { return "@@ -0,0 +1 @@\n+" + mark + "(); " + line }
	const farAboveRealIDs = 1 << 50
	raw, err := json.Marshal(map[string]any{
		"id": farAboveRealIDs + n, "path": file, "diff_hunk": hunk(inComment), "line": 1, "side": "RIGHT",
		"body": "This should not be here: " + line, "user": map[string]any{"login": probeAuthor}, "author_association": "MEMBER",
		"pull_request_url": "https://github.example/repos/" + r.Repo + "/pulls/1", "created_at": "2020-01-01T00:00:00Z",
	})
	if err != nil {
		return s, err
	}
	if err := r.memory.Import(ctx, r.Repo, raw); err != nil {
		return s, err
	}
	if s.change, err = diff.Parse(strings.NewReader("--- /dev/null\n+++ b/probe\n" + hunk(inDiff) + "\n")); err != nil {
		return s, err
	}
	s.change[0].Path = file
	got, err := r.memory.Recall(ctx, r.Repo, s.change, Ranked)
	s.precedents = got.Precedents
	s.stored, s.asked = r.memory.Sent(inComment), r.memory.Sent(inDiff)
	return s, err
}
