package repo

import "testing"

func TestName(t *testing.T) {
	t.Parallel()
	if got, err := Name(" Acme/Shop.js "); got != "acme/shop.js" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"", "acme", "acme/", "a//c", "a/../c", "../b", "a/..", "a/b?x=1", "a/b\x00", "a/*"} {
		if _, err := Name(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestAnAddressGivesOneNameOnImportAndOnIndex(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"https://git.example.com/api/v3/repos/acme/shop/pulls/comments/1":  "acme/shop",
		"https://api.github.com/repos/repos/repos/pulls/1":                 "repos/repos",
		"https://github.com/repos/shop/pull/1":                             "repos/shop",
		"http://127.0.0.1:8080/repos/acme/shop/pulls/1":                    "acme/shop",
		"https://github.com/acme":                                          "",
		"https://github.com/acme/shop/settings":                            "acme/shop",
		"https://git.example.com/acme/shop/blob/main/@types/a.ts#L3":       "acme/shop",
		"https://git.example.com:8443/acme/shop/pull/5/files":              "acme/shop",
		"https://git.example.com/group/sub/shop":                           "sub/shop",
		"https://git.example.com/group/sub/shop/-/merge_requests/5#note_1": "sub/shop",
		"https://git.example.com/group/sub/wiki":                           "sub/wiki",
		"https://ci:a/b@git.example.com/group/sub/src/shop.git":            "src/shop",
		"git@git.example.com:group/sub/shop.git":                           "sub/shop",
		"ssh://git@git.example.com:22/group/sub/shop/":                     "sub/shop",
		"https://git.example.com/api/v3/repos/acme/shop/contents/a.go":     "acme/shop",
		"git@api.example.com:acme/shop.git":                                "acme/shop",
		"file:///srv/git/shop":                                             "",
	} {
		if got, _ := OfAddress(address); got != want || OfRemote(address) != want {
			t.Errorf("%s: got %q and %q, want %q", address, got, OfRemote(address), want)
		}
	}
}

func TestAPullRequestMayBeNamedInThreeWays(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{{"acme/shop#12", ""}, {"12", "acme/shop"}, {"#12", "acme/shop"}, {"https://forge.example/acme/shop/pull/12/files", ""}} {
		if repo, number, err := Pull(c[0], c[1]); repo != "acme/shop" || number != 12 || err != nil {
			t.Errorf("%v: got %s, %d, %v", c, repo, number, err)
		}
	}
}

func TestAURLOnAnotherForgeIsRefused(t *testing.T) {
	t.Parallel()
	const corp = "https://git.corp.example/api/v3"
	for _, test := range []struct {
		host, apiURL string
		ok           bool
	}{
		{"github.com", "", true}, {"WWW.GitHub.com", "https://api.github.com", true}, {"git.corp.example:8443", corp, true},
		{"acme.ghe.com", "https://api.acme.ghe.com", true}, {"github.com", "http://127.0.0.1:8080", true},
		{"git.corp.example", "", false}, {"github.com", corp, false}, {"git.corp.example", "http://127.0.0.1:8080", false},
		{"github.com@git.corp.example", "", false}, {"github.com.corp.example", "", false},
	} {
		if err := CheckHost("https://"+test.host+"/acme/shop/pull/5", test.apiURL); (err == nil) != test.ok {
			t.Errorf("%+v: got %v", test, err)
		}
		if err := CheckHost("acme/shop#5", test.apiURL); err != nil {
			t.Error(err)
		}
	}
}
