package pipeline

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/pgtest"
)

func TestAnAppReviewsWithTheKeyInItsFile(t *testing.T) {
	t.Parallel()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	r := newHookRig(t, func(cfg *config.Config) { cfg.GitHub.AppID, cfg.GitHub.AppKeyFile = 42, "not-quoted.pem" })
	r.github.AppKey, r.github.Login = &key.PublicKey, "precedent[bot]"
	_, err = r.p.forge("acme/shop")
	wantCode(t, err, fault.ConfigInvalid)
	wantSame(t, "the error quotes the setting", strings.Contains(err.Error(), "not-quoted"), false)

	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	check(t, os.WriteFile(r.cfg.Path("not-quoted.pem"), pem.EncodeToMemory(block), 0o600))
	r.deliver(r.shop.PullEvent("opened", 1))
	wantSame(t, "the comment's author", r.shop.Comments(1)[0].Author, "precedent[bot]")
}

func TestTwoForgesShareNoRepoTokenOrSecret(t *testing.T) {
	t.Setenv("GITHUB_TOKEN", "token-for-github")
	t.Setenv("WORK_TOKEN", "token-for-work")
	// Both have a repo acme/shop, with the same id, and a pull request 1.
	work := fakegithub.New()
	shop := work.Repo("acme/shop")
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "w", Diff: injectableDiff("store.go")})
	server := httptest.NewServer(work)
	t.Cleanup(server.Close)
	r := newHookRig(t, func(cfg *config.Config) {
		cfg.Forges = []config.Forge{{
			Name: "work", Kind: "github", URL: server.URL, TokenEnv: "WORK_TOKEN", Repos: []string{"acme/*"}, WriteInterval: &config.Duration{},
		}}
	})
	send := func(d fakegithub.Delivery, secret string) error {
		req, err := d.Request(t.Context(), server.URL, secret)
		check(t, err)
		_, err = r.p.AcceptWebhook(t.Context(), "work", "work's secret", req.Header, d.Body)
		r.drain()
		return err
	}
	r.deliver(r.shop.PullEvent("opened", 1))
	wantCode(t, send(shop.PullEvent("opened", 1), "GitHub's secret"), fault.Unauthorized)
	check(t, send(shop.PullEvent("opened", 1), "work's secret"))
	check(t, send(shop.Rename("acme/store"), "work's secret"))
	r.sweep()

	wantSame(t, "comments on each", [2]int{len(r.shop.Comments(1)), len(shop.Comments(1))}, [2]int{1, 1})
	wantSame(t, "repos", pgtest.Value[string](t, r.store.Pool(), `SELECT string_agg(name, ' ' ORDER BY name) FROM repos`), "acme/shop work/acme/store")
	wantSame(t, "links that follow the rename", r.count(`SELECT count(*) FROM occurrences WHERE url LIKE '%/acme/store/pull/1#%'`), 1)
	for token, forge := range map[string]*fakegithub.Server{"token-for-github": r.github, "token-for-work": work} {
		for _, request := range forge.Requests("", "") {
			wantSame(t, "the token of "+request.Path, request.Authorization, "Bearer "+token)
		}
	}
}
