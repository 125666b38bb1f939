package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"precedent/internal/fault"
	"precedent/pipeline"
)

const historySheet = "Review notes\r\nRepo;ID;File;Quoted code;Rationale;Author\r\n" +
	"acme/shop;1;cart.go;total += price;=Overflows;reviewer\r\n" +
	"acme/shop;;cart.go;pay();No id;reviewer\r\n" +
	"acme/shop;3;tax.go;rate := 0.2;Name it;maintainer\r\n"

func wantWords(t *testing.T, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, output)
		}
	}
}

func TestHistoryComesAndGoes(t *testing.T) {
	t.Parallel()
	h := newHome(t, "")
	h.write("notes.csv", historySheet)
	wantWords(t, h.ok("backfill", "--from", "notes.csv", "--dry-run"), "embed 2 findings", "Nothing was")
	h.fails(1, fault.NotFound, "export", "--repo", "acme/shop")
	wantWords(t, h.ok("backfill", "--from", "notes.csv"), "imported 2 threads", "line 4: id is missing", "wait to be embedded", "enabled = true")

	h.write("config.toml", localMemory)
	h.write("export.csv", h.ok("export", "--repo", "acme/shop", "--format", "csv"))
	if got := data[pipeline.Backfill](h, "backfill", "--from", "export.csv"); got.Imported != 0 || got.Unchanged != 2 || got.Embedded != 2 {
		t.Errorf("got %+v", got)
	}
	lines := h.ok("export", "--repo", "acme/shop")
	wantWords(t, h.ok("purge", "--repo", "acme/shop", "--author", "reviewer"), "purged 1 thread, 1 finding, 1 vector", "backfill --full")
	wantWords(t, h.pipe(lines, "backfill", "--from", "-").stdout, "skipped 1: purged")
	if got := data[pipeline.PurgeResult](h, "purge", "--all"); got.Threads != 1 || h.ok("export", "--repo", "acme/shop") != "" {
		t.Errorf("got %+v", got)
	}
}

func TestHistoryCommandsRefuseBadUsage(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, "")
	for _, args := range [][]string{
		{"backfill"}, {"backfill", "--from", "missing.jsonl"}, {"backfill", "--repo", "acme/shop", "--dates", "dmy"}, {"export"},
		{"purge"}, {"purge", "--all", "--repo", ""}, {"purge", "--all", "--author", ""},
		{"purge", "--all", "--older-than", ""}, {"purge", "--all", "--older-than", "0d"},
	} {
		h.fails(2, fault.Usage, args...)
	}
}

func TestPurgeAsksOnATerminal(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	h.pipe(historySheet, "backfill", "--from", "-")
	for _, c := range []struct{ typed, flag, want string }{
		{"\n", "--author=reviewer", "asked true, status 1, 2 left"},
		{"Y\n", "--author=reviewer", "asked true, status 0, 1 left"},
		{"n\n", "--yes", "asked false, status 0, 0 left"},
	} {
		keyboard, terminal, err := pty.Open()
		check(t, err)
		_, err = io.WriteString(keyboard, c.typed)
		check(t, err)
		cmd := h.command("purge", "--repo", "acme/shop", c.flag)
		cmd.Stdin = terminal
		out, _ := cmd.CombinedOutput()
		check(t, keyboard.Close())
		check(t, terminal.Close())
		got := fmt.Sprintf("asked %t, status %d, %d left", strings.Contains(string(out), "would purge 1 thread"),
			cmd.ProcessState.ExitCode(), strings.Count(h.ok("export", "--repo", "acme/shop"), "\n"))
		if got != c.want {
			t.Errorf("typed %q: %s, want %s\n%s", c.typed, got, c.want, out)
		}
	}
}
