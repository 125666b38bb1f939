package config

import "testing"

func TestPrivacyWithholds(t *testing.T) {
	t.Parallel()
	p := Privacy{NeverSend: []string{"*.sql", "internal/billing/**", "vault/", "/top.txt", "docs/private"}}
	for name, want := range map[string]bool{
		".env": true, "app/.env.production": true, "certs/Server.PEM": true, "home/.ssh/config": true, ".aws/credentials": true,
		"db/seed.sql": true, "internal/billing/a/b.go": true, "x/vault/y.go": true, "top.txt": true, "docs/private/a.md": true,
		"./internal/billing/a.go": true, `internal\billing\a.go`: true, "x/../top.txt": true,
		"main.go": false, "env.go": false, "key.go": false, "sub/top.txt": false, "internal/billings/a.go": false, "": false,
	} {
		if got := p.Withholds(name); got != want {
			t.Errorf("Withholds(%q) = %v, want %v", name, got, want)
		}
	}
}

func TestPrivacyRefusesAGlobThatWouldMatchNothing(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"", "/", "[a", "!keep.go"} {
		if (Privacy{NeverSend: []string{pattern}}).validate() == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
	if err := (Privacy{NeverSend: credentialFiles}).validate(); err != nil {
		t.Errorf("a built-in glob: %v", err)
	}
}
