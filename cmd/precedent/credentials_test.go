package main

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
)

func TestOurOwnCredentialsAreNeverWrittenOrShown(t *testing.T) {
	t.Parallel()
	ai, github := &fakeopenai.Server{}, fakegithub.New()
	aiServer, githubServer := httptest.NewServer(ai), httptest.NewServer(github)
	t.Cleanup(aiServer.Close)
	t.Cleanup(githubServer.Close)
	config := fmt.Sprintf("[github]\napi_url = %q\nwrite_interval = \"1ms\"\n[review]\nmodel = \"reviewer\"\nbase_url = %[2]q\n[embedding]\nbase_url = %[2]q\n",
		githubServer.URL, aiServer.URL+"/v1")
	h := newHome(t, config)
	h.env = append(h.env, "TMPDIR="+h.dir)
	secrets := []string{h.dsn}
	for _, name := range []string{"OPENAI_API_KEY", "PRECEDENT_EMBED_API_KEY", "PRECEDENT_LLM_API_KEY", "GITHUB_TOKEN"} {
		key := rand.Text()
		secrets, h.env = append(secrets, key), append(h.env, name+"="+key)
	}
	// With nothing to name them, only knowing their values gives them away.
	said := "see " + strings.Join(secrets, " and ")
	shop := github.Repo("acme/shop")
	shop.SetPull(fakegithub.Pull{Number: 1, Title: said, Diff: strings.Replace(leakyDiff("gateway.go"), "{\n", "{ // "+said+"\n", 1)})
	found := leakFinding("gateway.go")
	found.Rationale = said
	ai.Script(fakeopenai.Review(""), fakeopenai.Review(said, found))

	keysAlone := data[pipeline.Review](h, "review", "--pr", "acme/shop#1")
	if keysAlone.Stats.SemanticRecall != "off" || len(ai.Requests(fakeopenai.Embeddings)) > 0 {
		t.Errorf("with keys and no switch, recall is %s", keysAlone.Stats.SemanticRecall)
	}
	h.write("config.toml", config+"enabled = true\n")
	posted := h.run("review", "--pr", "acme/shop#1", "--post", "-o", "json")
	ai.Fail(*fakeopenai.Error(401, "", said))
	refused := h.pipe(leakyDiff("a.go"), "review", "--diff", "-", "-o", "json")
	if !strings.Contains(posted.stdout, "upserted=1") || refused.status != exitFailed {
		t.Fatalf("posted: %v\nrefused: %v", posted, refused)
	}

	places := map[string]string{
		"the output": fmt.Sprint(posted, refused, h.run("status", "-o", "json")),
		"a comment":  shop.Comments(1)[0].Body + shop.IssueComments(1)[0].Body,
		"a prompt":   ai.Requests(fakeopenai.Chat)[1].Said("user"),
		"the database": pgtest.Value[string](t, h.pool(), `
			SELECT string_agg(query_to_xml('TABLE ' || quote_ident(tablename), false, false, '')::text, '') FROM pg_tables WHERE schemaname = 'public'`),
	}
	check(t, filepath.WalkDir(h.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		places[path] = string(content)
		return err
	}))
	for place, text := range places {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %s", place, secret)
			}
		}
	}
}
