package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"precedent/internal/testkit/fakeopenai"
)

func TestAnAgentDrivesEveryTool(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	ai.Script(fakeopenai.Review("", leakFinding("refunds.go")))
	h := newHome(t, localMemory+model)
	h.ok("backfill", "--from", h.write("history.jsonl", fmt.Sprintf(
		`{"repo": "acme/shop", "id": "7", "file": "gateway.go", "quoted_code": %q, "rationale": "Close the body first."}`, leakyCall)))
	h.write("shop/total.go", "package shop\n\nfunc Total() int { return 1 }\n")
	h.write("shop/checkout.go", "package shop\n\nfunc Checkout() int { return Total() }\n")
	h.ok("index", "shop", "--repo", "acme/shop")

	server := h.command("mcp", "--repo", "acme/shop")
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	check(t, err)
	type args = map[string]any
	for _, c := range []struct {
		tool   string
		args   args
		failed bool
		want   string
	}{
		{"recall", args{"diff": leakyDiff("refunds.go")}, false, "Close the body first."},
		{"search", args{"query": "who calls Total"}, false, "checkout.go"},
		{"symbol", args{"name": "Total"}, false, "total.go"},
		{"refs", args{"name": "Total"}, false, "checkout.go"},
		{"review", args{"diff": leakyDiff("refunds.go")}, false, "leaves the body open"},
		{"recall", args{"diff": "just some words"}, true, "input.invalid"},
		{"search", args{"repo": "acme/other", "query": "total"}, true, "has no code index"},
	} {
		result, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: c.args})
		check(t, err)
		content, err := json.Marshal(result.Content)
		check(t, err)
		if result.IsError != c.failed || result.StructuredContent == nil || !strings.Contains(string(content), c.want) {
			t.Errorf("%s %v: failed %t, with %s", c.tool, c.args, result.IsError, content)
		}
	}
	check(t, agent.Close())
}

func TestAReviewOutlastsItsCallButNotItsServer(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.ai.Script(fakeopenai.Review("", leakFinding("refunds.go")))
	ctx, timeOut := context.WithCancel(t.Context())
	host := mcp.NewClient(&mcp.Implementation{Name: "agent"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { timeOut() },
	})
	agent, err := host.Connect(t.Context(), &mcp.CommandTransport{Command: r.command("mcp", "--repo", "acme/shop")}, nil)
	check(t, err)
	review := func(ctx context.Context, path string) string {
		call := &mcp.CallToolParams{Name: "review", Arguments: map[string]any{"diff": leakyDiff(path)}}
		call.SetProgressToken(path)
		result, _ := agent.CallTool(ctx, call) // a call that timed out has no result
		said, _ := json.Marshal(result)
		return string(said)
	}
	slow := r.hold(chatCall, 0)
	review(ctx, "refunds.go")
	slow.release()
	if said := review(t.Context(), "refunds.go"); !strings.Contains(said, "leaves the body open") || len(r.ai.Requests(fakeopenai.Chat)) != 1 {
		t.Errorf("after %d calls to the model, the second try got %s", len(r.ai.Requests(fakeopenai.Chat)), said)
	}

	ctx, leave := context.WithCancel(t.Context())
	last := r.hold(chatCall, 0)
	go func() {
		<-last.arrived
		leave()
	}()
	review(ctx, "other.go")
	check(t, agent.Close())
	r.want(`SELECT string_agg(concat_ws(' ', status, error->>'code'), ', ' ORDER BY id) FROM reviews`, "done, failed cancelled")
}
