package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"precedent/internal/fault"
	"precedent/pipeline"
)

// nestedRepo is on a forge with subgroups.
const nestedRepo = "work/group/sub/project"

func TestEveryWayOfAskingTheHistoryGivesOneRanking(t *testing.T) {
	t.Parallel()
	s := newService(t, localMemory)
	row := func(id int, rationale, reply string) string {
		return fmt.Sprintf(`{"repo":%q,"id":"%d","pr":%[2]d,"file":"sign.c","line":%[2]d,"quoted_code":"step(%[2]d)","author":"ann","url":"https://git.example/%[2]d",`+
			`"rationale":%q,"replies":[{"id":"r%[2]d","author":"bob","body":%[4]q}]}`+"\n", nestedRepo, id, rationale, reply)
	}
	file := row(1, "Is this compared safely?", "It calls memcmp.") + row(2, "Do not use memcmp.", "By design: these bytes are public.")
	for id := 3; id < 40; id++ {
		file += row(id, strings.Repeat("A long remark on padding. ", 60), "Noted.")
	}
	s.ok("backfill", "--from", s.write("history.jsonl", file))
	ranked := func(h pipeline.History) (ids []int64) {
		for _, thread := range h.Threads {
			ids = append(ids, thread.ID)
		}
		return ids
	}

	wantWords(t, s.ok("history", "memcmp", "--repo", nestedRepo), "sign.c:2  dismissed  #2\n  ann: Do not use memcmp.\n  → By design: these bytes are public.\n  https://git.example/2\n\n"+
		"sign.c:1  outcome unknown  #1\n  ann: Is this compared safely?\n  ↳ bob: It calls memcmp.\n", "2 threads")
	wantWords(t, s.ok("history", "padding", "--repo", nestedRepo), "10 of 37 threads; more with --offset 10")
	wantWords(t, s.ok("history", "memcmp", "padding", "--repo", nestedRepo), "No thread has all of these words.")
	s.fails(exitUsage, fault.Usage, "history", "--repo", nestedRepo)
	s.fails(exitFailed, fault.NotFound, "history", "memcmp", "--repo", "acme/other")

	want := fmt.Sprint(ranked(data[pipeline.History](s.home, "history", "memcmp", "--repo", nestedRepo)))
	if got := fmt.Sprint(ranked(rest[pipeline.History](s, http.StatusOK, "GET /v1/history?query=memcmp&repo="+nestedRepo, nil))); got != want {
		t.Errorf("REST has %s, and the command %s", got, want)
	}
	var onPage []string
	for _, link := range regexp.MustCompile(`href="/findings/(\d+)"`).FindAllStringSubmatch(s.authorized("GET /findings?query=memcmp&repo="+nestedRepo, "").body, -1) {
		onPage = append(onPage, link[1])
	}
	if got := fmt.Sprint(onPage); got != want {
		t.Errorf("the page has %s, and the command %s", got, want)
	}

	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: s.command("mcp", "--repo", nestedRepo)}, nil)
	check(t, err)
	ask := func(args map[string]any) pipeline.History {
		result, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: "history", Arguments: args})
		check(t, err)
		var reply struct{ Data pipeline.History }
		check(t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &reply))
		return reply.Data
	}
	if got := fmt.Sprint(ranked(ask(map[string]any{"query": "memcmp"}))); got != want {
		t.Errorf("MCP has %s, and the command %s", got, want)
	}
	if cut := ask(map[string]any{"query": "padding", "limit": 50, "offset": 2}); len(cut.Threads) >= 35 || cut.NextOffset != 2+len(cut.Threads) {
		t.Errorf("an answer that was cut to %d threads goes on at %d", len(cut.Threads), cut.NextOffset)
	}
	check(t, agent.Close())
}

func TestInAForkTheHistoryIsUpstreams(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	h.ok("backfill", "--from", h.write("history.jsonl", `{"repo":"acme/shop","id":"1","file":"sign.c","quoted_code":"step()","rationale":"Do not use memcmp."}`))
	h.enterCheckout("remote.origin.url", "git@github.com:me/shop.git", "remote.upstream.url", "https://github.com/acme/shop")
	wantWords(t, h.ok("history", "memcmp"), "Do not use memcmp.")
}
