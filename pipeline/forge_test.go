package pipeline

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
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
