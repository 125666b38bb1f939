package main

import (
	"context"
	"io"
	"strings"
	"testing"

	"precedent/internal/fault"
)

func TestFlagsMayStandAnywhere(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"-o json review --diff -":                "review -o json --diff -",
		"review retry --repo a/b budget -o=json": "review --repo a/b -o=json -- retry budget",
		"review --repo a/b -- -x --repo":         "review --repo a/b -- -x --repo",
		"review --repo review review":            "review --repo review -- review",
		"db --verbose stop":                      "db stop --verbose",
		"review --staged --gate high --remember": "review --staged --gate high --remember",
		"review dangling --repo":                 "review --repo",
	} {
		if got := strings.Join(arrange((&session{}).app(), strings.Fields(given)).args, " "); got != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}

func TestBadUsageNamesItsCause(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, "")
	h.write("empty.diff", "")
	for args, cause := range map[string]string{
		"reveiw":                                "unknown command reveiw",
		"db":                                    "needs a subcommand",
		"review":                                "exactly one of",
		"review --staged --commit HEAD":         "exactly one of",
		"review --staged --nonsense":            "nonsense",
		"review --staged extra":                 "unexpected argument extra",
		"review --to HEAD":                      "--to needs --from",
		"review --staged --gate=":               "--gate is empty",
		"review --staged --gate severe":         "severe",
		"review --pr 12":                        "owner/name#N",
		"review --pr a/b#1 --repo c/d":          "--repo names c/d",
		"review --diff missing.diff":            "missing.diff",
		"review --diff empty.diff --post":       "only a pull request",
		"review --diff empty.diff --remember":   "needs a repo",
		"review --diff - --findings -":          "standard input",
		"review --pr a/b#1 --detach --gate low": "--detach",
	} {
		if err := h.fails(exitUsage, fault.Usage, strings.Fields(args)...); !strings.Contains(err.Message, cause) {
			t.Errorf("%s: %q does not say %q", args, err.Message, cause)
		}
	}
}

func TestAMistypedWordGetsASuggestion(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, "")
	for args, meant := range map[string]string{
		"reveiw --staged --repo a/b": "precedent review", "serach --help": "precedent search", "db stpo": "precedent db stop",
		"rules aprove r1 --repo a/b": "precedent rules approve", "rules --repo a/b lern --dry-run": "precedent rules learn",
		"review --stagd": "--staged", "review working": "--working", "rules --rpeo a/b": "--repo", "purge --all --dryrun=true": "--dry-run",
		"version": "--version", "xylophone": "", "review --zzz": "",
	} {
		err := h.fails(exitUsage, fault.Usage, strings.Fields(args)...)
		_, got, _ := strings.Cut(err.Hint, "did you mean `")
		if got, _, _ = strings.Cut(got, "`"); got != meant {
			t.Errorf("%s: %s; %s", args, err.Message, err.Hint)
		}
	}
	if out := h.ok("help", "review"); !strings.Contains(out, "--working") {
		t.Errorf("help review:\n%s", out)
	}
}

func TestASignalEndsAReadFromAStalledPipe(t *testing.T) {
	t.Parallel()
	stalled, never := io.Pipe()
	t.Cleanup(func() { _ = never.Close() })
	ctx, signal := context.WithCancel(t.Context())
	input, err := (&session{ctx: ctx, stdin: stalled}).input("-")
	check(t, err)
	signal()
	if _, err := io.ReadAll(input); !fault.Is(err, fault.Interrupted) {
		t.Errorf("got %v", err)
	}
}
