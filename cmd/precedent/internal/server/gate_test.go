package server

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestASessionHoldsUntilItsEndAndUnderItsToken(t *testing.T) {
	t.Parallel()
	g, other, closed := &gate{token: rand.Text()}, &gate{token: rand.Text()}, &gate{}
	now := time.Now().Unix()
	if !g.isSession(g.session(now + 3600)) {
		t.Error("a live session is refused")
	}
	_, oldSignature, _ := strings.Cut(g.session(now-1), ".")
	for name, admitted := range map[string]bool{
		"that has ended":            g.isSession(g.session(now - 1)),
		"whose end was moved":       g.isSession(fmt.Sprint(now+3600, ".", oldSignature)),
		"of another token":          g.isSession(other.session(now + 3600)),
		"of a server with no token": closed.isSession(closed.session(now + 3600)),
	} {
		if admitted {
			t.Errorf("a session %s is admitted", name)
		}
	}
}

func FuzzALoginLeadsOnlyToThisServer(f *testing.F) {
	for _, seed := range []string{
		"", "/", "/findings?query=a%5Cb", "//other.example", "///other.example", `/\other.example`, "/\t/other.example",
		"https://other.example", "/%2Fother.example", "/%2F other.example", "/%5Cother.example", "/#//other.example",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		got := localPath(target)
		path, _, _ := strings.Cut(got, "?")
		if u, err := url.Parse(got); err != nil || u.Host != "" || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
			t.Errorf("%q leads to %q", target, got)
		}
	})
}
