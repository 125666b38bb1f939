package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakehistory"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
)

// operator has the manual, a history file and a provider.
type operator struct {
	*home
	ai *fakeopenai.Server
	// config, catalog and commands are the manual's own blocks.
	config, catalog string
	commands        []string
}

func newOperator(t *testing.T) *operator {
	t.Helper()
	o := &operator{home: newHome(t, ""), ai: &fakeopenai.Server{Key: "provider-" + t.Name()}}
	server := httptest.NewServer(o.ai)
	t.Cleanup(server.Close)
	manual, err := os.ReadFile("../../docs/bulk-indexing.md")
	check(t, err)
	// The widest vectors would only make the test slow.
	text := strings.NewReplacer("\n   ", "\n", "1536", "128").Replace(string(manual))
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(text, -1) {
		switch block[1] {
		case "toml":
			o.config = strings.Replace(block[2], "[embedding]\n", "[embedding]\nbase_url = "+strconv.Quote(server.URL+"/v1")+"\n", 1)
		case "yaml":
			o.catalog = block[2]
		case "sh":
			o.commands = append(o.commands, strings.Split(strings.TrimSpace(block[2]), "\n")...)
		}
	}
	o.write("history.jsonl", fakehistory.File("acme/shop", 24))
	return o
}

// next returns the arguments of the manual's next command.
func (o *operator) next() []string {
	args := strings.Fields(o.commands[0])[1:]
	o.commands = o.commands[1:]
	if args[0] == "backfill" {
		args = append(args, "--from", "history.jsonl")
	}
	return args
}

func (o *operator) refused(code fault.Code, cause string, args ...string) {
	o.t.Helper()
	if why := o.fails(exitFailed, code, args...); !strings.Contains(why.Message, cause) || why.Hint == "" {
		o.t.Errorf("precedent %v: got %+v, want %q and a hint", args, why, cause)
	}
}

func (o *operator) says(want string, args ...string) string {
	o.t.Helper()
	said := o.ok(args...)
	if !strings.Contains(said, want) {
		o.t.Fatalf("precedent %v does not say %q:\n%s", args, want, said)
	}
	return said
}

func TestTheManualLeadsToAnAdmittedBackfill(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	pool := o.pool()
	vectors := func() int { return pgtest.Value[int](t, pool, `SELECT count(*) FROM finding_embeddings`) }
	o.refused(fault.IndexingOff, "is off", "admit")

	o.write("config.toml", o.config)
	o.refused(fault.CatalogInvalid, "does not exist", "admit")
	shipped, err := os.ReadFile("../../catalog.yaml")
	check(t, err)
	o.write("catalog.yaml", string(shipped))
	o.refused(fault.CatalogInvalid, "holds no configuration", "admit")

	o.write("catalog.yaml", o.catalog)
	o.refused(fault.EvidenceInvalid, "no evidence", "admit")
	o.refused(fault.NotFound, "nothing is stored", "eval", "--repo", "acme/shop")
	o.says("tokens", o.next()...)
	o.says("precedent eval", o.next()...)
	if sent := len(o.ai.Requests("")); sent != 0 {
		t.Fatalf("%d requests before the evaluation", sent)
	}

	// A key in any variable but the catalog's is not used.
	o.env = append(o.env, "OPENAI_API_KEY="+o.ai.Key)
	eval := o.next()
	if why := o.fails(exitFailed, fault.ProviderAuth, eval...); !strings.Contains(why.Message+why.Hint, "PRECEDENT_EMBED_API_KEY") {
		t.Errorf("the refusal does not name the variable: %+v", why)
	}
	o.env = append(o.env, "PRECEDENT_EMBED_API_KEY="+o.ai.Key)
	o.says("report.html", eval...)
	draft := o.says("Nothing is admitted by a draft", o.next()...)
	o.says("wait", "backfill", "--from", "history.jsonl")
	if vectors() != 0 {
		t.Fatal("the evaluation or the draft stored vectors")
	}

	named := regexp.MustCompile(`(?m)^  (?:manifest|evidence) = "(.*)"\n`).FindAllStringSubmatch(draft, -1)
	approved := o.config + named[0][0] + named[1][0]
	o.write("config.toml", approved+"[recall]\nmin_confidence = 0.01\n")
	o.refused(fault.ManifestInvalid, "a change to the [recall] settings", "admit")
	o.write("config.toml", approved)

	o.start("worker started", "worker")
	o.says("Admitted by evidence: acme/shop", o.next()...)
	o.says("embedded 24", o.next()...)
	o.says("admitted by evidence", o.next()...)
	if vectors() != 24 || len(o.commands) != 0 {
		t.Fatalf("%d vectors, and the manual goes on with %q", vectors(), o.commands)
	}

	// A withdrawal pauses the worker's next backfill, and only admit wakes it.
	manifest := filepath.Join(o.dir, named[0][1])
	check(t, os.Rename(manifest, manifest+".aside"))
	o.write("history.jsonl", fakehistory.File("acme/shop", 30))
	if waiting := data[pipeline.Backfill](o.home, "backfill", "--from", "history.jsonl").Waiting; waiting == nil || waiting.Code != fault.AdmissionWithdrawn {
		t.Fatalf("the backfill waits for %+v", waiting)
	}
	o.refused(fault.ManifestInvalid, "does not exist", "admit")
	check(t, os.Rename(manifest+".aside", manifest))
	if o.says("withdrawn", "status"); vectors() != 24 {
		t.Fatal("work went on during the withdrawal")
	}
	o.says("Woke 1 paused task", "admit")
	eventually(t, "the paused backfill", func() bool { return vectors() == 30 })
}

func TestABudgetAdmitsWithNoEvidence(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.env = append(o.env, "PRECEDENT_EMBED_API_KEY="+o.ai.Key)
	o.write("config.toml", o.config+"admission = \"budget\"\n")
	o.write("catalog.yaml", o.catalog)
	o.says("Admitted by budget: every repo", "admit")
	o.says("embedded 24", "backfill", "--from", "history.jsonl")
}

func TestTheLocalEmbedderNeedsNoAdmission(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	if a := data[pipeline.Admission](h, "admit"); a.State != "not_needed" || a.Gates == nil || a.Repos == nil {
		t.Errorf("got %+v", a)
	}
	h.fails(exitUsage, fault.Usage, "eval")
}
