package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline"
)

// browser is a tab of Chromium that can reach only loopback.
type browser struct {
	t   *testing.T
	ctx context.Context
}

type step = chromedp.Action[chromedp.Void]

func click(selector chromedp.CSS) step              { return chromedp.Click(selector) }
func press(selector chromedp.CSS, keys string) step { return chromedp.SendKeys(selector, keys) }
func fill(selector chromedp.CSS, text string) step  { return chromedp.SetValue(selector, text) }

func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	const hang = 8 * time.Minute
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.StartTimeout(hang), chromedp.ProxyServer("http://127.0.0.1:1"),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-sync", true),
		// Chromium does not start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), hang)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	// Narrow, so that each page is also held to a phone's width.
	b.do(chromedp.EmulateViewport(390, 800))
	return b
}

func (b browser) do(steps ...step) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

// load does steps that lead to another page, which must have the status.
func (b browser) load(status int, steps ...step) {
	b.t.Helper()
	reply, err := chromedp.RunResponse(b.ctx, steps...)
	check(b.t, err)
	if int(reply.Status) != status {
		b.t.Fatalf("%s: got %d, want %d:\n%s", reply.URL, reply.Status, status, b.eval("document.body.innerText"))
	}
}

func (b browser) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
	check(b.t, err)
	return value
}

// shows checks the page's words, and that no user's text became part of the page.
func (b browser) shows(phrases ...string) {
	b.t.Helper()
	wantWords(b.t, b.eval("document.body.innerText"), phrases...)
	for claim, want := range map[string]string{
		`document.querySelectorAll("img, .planted").length`:                                                "0",
		`[...document.links].filter(a => !/^https?:$/.test(a.protocol)).length`:                            "0",
		`document.scripts.length`:                                                                          "1",
		`getComputedStyle(document.body).marginLeft`:                                                       "0px",
		`document.documentElement.scrollWidth <= innerWidth`:                                               "true",
		`performance.getEntriesByType("resource").filter(r => !r.name.startsWith(location.origin)).length`: "0",
	} {
		if got := b.eval(claim); got != want {
			b.t.Errorf("on %s, %s is %s", b.eval("location.href"), claim, got)
		}
	}
}

func TestThePageInChromium(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	s := newService(t, localMemory+model)
	b := newBrowser(t)
	markup := func(where string) string { return `</textarea></title>"><img class=planted alt=` + where + `>` }
	code, path := leakyCall+" // "+markup("code"), "<img class=planted alt=path>.go"

	b.load(401, chromedp.Navigate(s.url+"/findings"))
	b.load(401, press("[name=token]", "a guess\r"))
	b.shows("That is not this server's token")
	b.load(200, press("[name=token]", s.token+"\r"))
	b.shows("Findings", "Nothing is remembered yet")
	for page, empty := range map[string]string{"/": "No reviews yet", "/reviews": "No reviews yet", "/rules": "No rules yet", "/insights": "No provider has been called"} {
		b.load(200, chromedp.Navigate(s.url+page))
		b.shows(empty)
	}

	s.remember(
		map[string]any{"pr": 1, "file": path, "quoted_code": code, "rationale": "Leaks. " + markup("first"), "url": "https://github.example/1"},
		map[string]any{"pr": 2, "file": path, "quoted_code": code, "rationale": "Leaks. `" + markup("comment") + "`", "author": markup("author"),
			"url": "mailto:maintainer@shop.example", "outcome": "accepted"},
	)
	b.load(200, chromedp.Navigate(s.url))
	b.load(400, press("[name=repo]", markup("repo")+"\r"))
	b.shows("is not a repo name", "2 imported", "1 of 1 finding can be recalled")

	found := fakeopenai.Finding{File: path, QuotedCode: code, Severity: "high", Title: markup("title"), Rationale: markup("rationale")}
	ai.Script(fakeopenai.Review(markup("summary"), found))
	ai.Fail(fakeopenai.Fault{Delay: 300 * time.Millisecond})
	b.load(200, click("a.primary"))
	b.load(400, fill("[name=repo]", "acme/shop"), fill("[name=diff]", markup("diff")), click("button.primary"))
	b.shows()
	wantWords(t, b.eval(`document.querySelector("[name=diff]").value`), markup("diff"))
	diff := strings.TrimSuffix(leakyDiff(path), "\n") + " // " + markup("code") + "\n"
	b.load(200, fill("[name=diff]", diff), click("button.primary"))
	b.do(chromedp.WaitVisible(chromedp.CSS(".precedent"))) // with no reload of ours
	b.shows(markup("summary"), markup("title"), markup("rationale"), "1 finding")
	for side, label := range map[string]string{"first": "THEN", "last": "NOW"} {
		wantWords(t, b.eval(`document.querySelector(".sides > :`+side+`-child").innerText`), label, path, "g.client.Do(req)", markup("code"))
	}
	b.load(200, click(`.precedent a[href^="/findings/"]`))
	b.shows(path, "raised 2 times")
	b.load(200, chromedp.Navigate(s.url+"/reviews"))
	b.shows(path, "1 finding")

	b.load(200, chromedp.Navigate(s.url+"/insights"))
	b.shows("accepted 1", "Tokens a day")
	if drawn := b.eval(`["accepted", "review"].every(c => [...document.querySelectorAll("svg ." + c)].some(r => r.getBBox().height > 10))`); drawn != "true" {
		t.Error("a chart has no bar")
	}

	b.load(200, chromedp.Navigate(s.url+"/findings"))
	b.load(200, press("[name=query]", markup("comment")+"\r"))
	b.shows(markup("comment"), markup("author"), markup("code"), path)
	b.load(200, click("a.entry"))
	b.load(200, click("[value=dismissed]"), fill("[name=note]", markup("note")), click("#save"))
	b.shows("Saved", "dismissed", "A person set this")
	thread := s.url + b.eval("location.pathname")

	b.isRefusedFromAnotherSite(s, thread)

	b.load(200, chromedp.Navigate(thread))
	b.load(200, click("#forget summary"), click("button.danger"))
	b.shows("Forgotten", markup("first"))
	b.load(404, chromedp.Navigate(thread))

	b.load(200, chromedp.Navigate(s.url+"/river/jobs?state=completed"))
	eventually(t, "River's list of jobs", func() bool { return strings.Contains(b.eval("document.body.innerText"), "backfill") })
	b.load(200, chromedp.Navigate(s.url))
	b.load(401, click("button.quiet"))
}

// isRefusedFromAnotherSite uses a second port, to which the browser does send the cookie.
func (b browser) isRefusedFromAnotherSite(s *service, thread string) {
	other := listenOnLoopback(b.t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><a href="%[1]s">Open</a><form method="post" action="%[1]s/forget"><button>Forget</button></form>`, thread)
	}))
	b.load(200, chromedp.Navigate(other))
	b.eval(`fetch("` + s.url + `/v1/purge", {method: "POST", mode: "no-cors", credentials: "include", body: '{"repo":"acme/shop","confirm":"acme/shop"}'})`)
	b.load(403, click("button"))
	s.settle()
	if left := rest[pipeline.FindingsPage](s, http.StatusOK, "GET /v1/findings", nil).Findings; len(left) != 2 {
		b.t.Errorf("%d findings are left", len(left))
	}
	b.load(200, chromedp.Navigate(other))
	b.load(200, click("a"))
}
