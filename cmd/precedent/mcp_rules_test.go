package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"precedent/internal/fault"
	"precedent/internal/finding"
)

func TestAnAgentGetsTheRulesForItsFilesAndNoFlood(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	h.ok("backfill", "--from", h.write("history.jsonl", fmt.Sprintf(`{"repo": "acme/shop", "id": "7", "file": "gateway.go", "quoted_code": %q, "rationale": %q}`,
		leakyCall, "Close the body first, or it leaks. "+strings.Repeat("It <leaks>. ", 2000))))
	add := func(text, path string) string {
		return data[finding.Rule](h, "rules", "add", "--repo", "acme/shop", "--text", text, "--path", path).ID
	}
	add("Keep money in cents.", "cart/**")
	h.ok("rules", "retire", add("Use floats.", "cart/**"))
	_, err := h.pool().Exec(t.Context(), `
		INSERT INTO rules SELECT (jsonb_populate_record(r, jsonb_build_object('id', 'r000000' || n, 'status', 'proposed', 'text', 'Advice.', 'paths', '{docs/**}'))).*
		FROM rules r, generate_series(10, 39) n WHERE status = 'approved'`)
	check(t, err)

	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: h.command("mcp", "--repo", "acme/shop")}, nil)
	check(t, err)
	type answer struct {
		Rules      []finding.Rule
		Precedents []finding.Precedent
		LeftOut    struct {
			Entries   map[string]int
			Shortened int
		} `json:"left_out"`
	}
	call := func(tool, args string) (answer, *fault.Error) {
		t.Helper()
		result, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
		check(t, err)
		var reply struct {
			Data  answer
			Error *fault.Error
		}
		check(t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &reply))
		return reply.Data, reply.Error
	}
	for args, want := range map[string]string{
		`{"paths": ["./cart/total.go"]}`:           "1 from Keep money in cents., 0 more",
		`{"paths": ["main.go", "cart\\total.go"]}`: "1 from Keep money in cents., 0 more",
		`{}`: "25 from Keep money in cents., 6 more",
		`{"paths": ["docs/a.md", "a.go"], "offset": 25}`: "5 from Advice., 0 more",
	} {
		got, failure := call("rules", args)
		if failure != nil || len(got.Rules) == 0 || fmt.Sprintf("%d from %s, %d more", len(got.Rules), got.Rules[0].Text, got.LeftOut.Entries["rules"]) != want {
			t.Errorf("%s: got %+v and %v, want %s", args, got, failure, want)
		}
	}
	for _, args := range []string{`{"paths": ["/home/me/shop/cart/total.go"]}`, `{"paths": ["C:\\shop\\cart\\total.go"]}`, `{"offset": -1}`} {
		if _, failure := call("rules", args); failure == nil || failure.Code != fault.Usage {
			t.Errorf("%s: got %v", args, failure)
		}
	}
	diff, err := json.Marshal(map[string]string{"diff": leakyDiff("refunds.go")})
	check(t, err)
	if got, _ := call("recall", string(diff)); len(got.Precedents) != 1 || got.Precedents[0].Rationale.Len() > 1000 || got.LeftOut.Shortened != 1 {
		t.Errorf("%.2000v", fmt.Sprint(got))
	}
	check(t, agent.Close())
}
