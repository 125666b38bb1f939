package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"precedent/internal/testkit/fakehistory"
	"precedent/internal/testkit/pgtest"
)

const subgroupShop = "work/group/sub/shop"

func TestRowsOfAFileNameReposOnAForgeAndRetentionFindsThem(t *testing.T) {
	t.Parallel()
	h := newHome(t, workForge+"[[retention]]\nrepo = 'work/group/**'\nolder_than = '1d'\n")
	rows := "repo,id,file,quoted_code,rationale,created_at\n"
	for i, address := range []string{"https://git.corp.example/group/sub/shop/-/merge_requests/5", "work/other/shop", "https://elsewhere.example/group/sub/shop"} {
		for j, date := range []string{"2020-01-01", ""} {
			rows += fmt.Sprintf("%s,%d%d,a.go,panic(%[3]d),Return the error.,%s\n", address, i, j, date)
		}
	}
	h.ok("backfill", "--from", h.write("history.csv", rows))
	pool := h.pool()
	h.start("worker started", "worker")
	eventually(t, "the old thread of one repo to go", func() bool { return pgtest.Value[int](t, pool, `SELECT count(*) FROM occurrences`) == 5 })
	for name, want := range map[string]int{subgroupShop: 1, "work/other/shop": 2, "sub/shop": 2} {
		if got := strings.Count(h.ok("export", "--repo", name), "\n"); got != want {
			t.Errorf("%s has %d threads, want %d", name, got, want)
		}
	}
}

func TestANestedNameIsAdmitted(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"budget", "evidence"} {
		o := newOperator(t)
		o.env = append(o.env, "PRECEDENT_EMBED_API_KEY="+o.ai.Key)
		config := o.config + fmt.Sprintf("admission = %q\n", mode)
		o.write("config.toml", config)
		o.write("catalog.yaml", o.catalog)
		backfill := []string{"backfill", "--from", o.write("history.jsonl", fakehistory.File(subgroupShop, 24)), "--repo", subgroupShop}
		if mode == "evidence" {
			o.ok(backfill...)
			o.ok("eval", "--repo", subgroupShop)
			files := regexp.MustCompile(`(?m)^  (?:manifest|evidence) = .*\n`).FindAllString(o.says(subgroupShop, "admit", "--draft"), -1)
			o.write("config.toml", config+strings.Join(files, ""))
		}
		o.says("embedded 24", backfill...)
	}
}
