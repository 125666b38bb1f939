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
		"git@api.example.com:repos/shop.git":                               "repos/shop",
		"file:///srv/git/shop":                                             "",
	} {
		if got, _ := sites.OfAddress(address); got != want || OfRemote(address) != want {
			t.Errorf("%s: got %q and %q, want %q", address, got, OfRemote(address), want)
		}
	}
}

// sites has forges on one host, under a path and on a port, and none on git.example.com.
var sites = Sites{
	{},
	{Name: "work", URL: "https://GitLab.corp.example/", Nested: true},
	{Name: "lab", URL: "https://tools.example/gitlab", Nested: true},
	{Name: "tea", URL: "http://tea.example:3000"},
	{Name: "one", URL: "https://two.example/one"},
	{Name: "root", URL: "https://two.example"},
	{Name: "ghe", URL: "https://ghe.example/api/v3"},
	{Name: "six", URL: "http://[::1]:3000"},
	{Name: "again", URL: "https://api.github.com"},
}

func TestAnAddressOnAForgeGivesItsWholeName(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"https://gitlab.corp.example/Group/sub/shop.git":                   "work/group/sub/shop",
		"https://ci:a/b@gitlab.corp.example:443/group/sub/shop":            "work/group/sub/shop",
		"git@gitlab.corp.example:group/sub/shop.git":                       "work/group/sub/shop",
		"ssh://git@gitlab.corp.example:2222/group/sub/shop/":               "work/group/sub/shop",
		"ssh://git@altssh.gitlab.corp.example:443/group/shop.git":          "work/group/shop",
		"https://gitlab.corp.example/group/sub/security/src/shop":          "work/group/sub/security/src/shop",
		"https://gitlab.corp.example/group/sub/shop/-/blob/main/a.go#L1":   "work/group/sub/shop",
		"https://gitlab.corp.example/group/sub/shop/merge_requests/5":      "work/group/sub/shop",
		"https://gitlab.corp.example/api/v4/projects/group%2Fsub%2Fshop/x": "work/group/sub/shop",
		"https://gitlab.corp.example/api/v4/projects/17":                   "",
		"https://gitlab.corp.example/group":                                "",
		"https://gitlab.corp.example/group/../shop":                        "",
		"https://gitlab.corp.example:8443/group/sub/shop":                  "sub/shop",
		"https://gitlab.corp.example.org/group/sub/shop":                   "sub/shop",
		"gitlab.corp.example/group/sub/shop":                               "work/group/sub/shop",
		"work/group/sub/shop":                                              "work/group/sub/shop",
		"github.com/acme/shop":                                             "acme/shop",
		"https://tools.example/gitlab/group/shop.git":                      "lab/group/shop",
		"git@tools.example:group/shop.git":                                 "lab/group/shop",
		"https://tools.example/gitlabs/group/shop":                         "group/shop",
		"http://tea.example:3000/acme/shop/src/branch/main":                "tea/acme/shop",
		"http://tea.example:3000/api/v1/repos/acme/shop/pulls/5":           "tea/acme/shop",
		"tea.example:acme/shop":                                            "tea/acme/shop",
		"https://two.example/one/acme/shop":                                "one/acme/shop",
		"https://two.example/acme/shop":                                    "root/acme/shop",
		"git@two.example:acme/shop.git":                                    "",
		"https://ghe.example/api/v3/repos/acme/shop/pulls/comments/1":      "ghe/acme/shop",
		"http://[::1]:3000/acme/shop/src/@a":                               "six/acme/shop",
		"git@github.com:acme/shop.git":                                     "acme/shop",
		"https://api.github.com/repos/acme/shop/pulls/1":                   "acme/shop",
	} {
		if got, err := sites.OfAddress(address); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", address, got, err, want)
		}
	}
}

func TestAPullRequestMayBeNamedInManyWays(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"acme/shop#12", "", "acme/shop"}, {"12", "acme/shop", "acme/shop"}, {"#12", "acme/shop", "acme/shop"},
		{"https://github.com/acme/shop/pull/12/files", "", "acme/shop"},
		{"work/a/b/c#12", "", "work/a/b/c"}, {"work/a/b/c!12", "", "work/a/b/c"}, {"!12", "work/a/b/c", "work/a/b/c"},
		{"https://gitlab.corp.example/a/b/c/-/merge_requests/12/diffs?commit_id=1#note_5", "Work/a/b/c", "work/a/b/c"},
		{"https://tools.example/gitlab/a/b/-/merge_requests/12", "", "lab/a/b"},
		{"http://tea.example:3000/a/b/pulls/12/files", "", "tea/a/b"},
		{"https://ghe.example/a/b/pull/12.diff", "", "ghe/a/b"},
		{"https://github.com/acme/shop/pull/12#3", "", "acme/shop"},
		{"https://gitlab.corp.example/a/b/-/issues/12", "", ""}, {"http://tea.example:3001/a/b/pulls/12", "", ""},
		{"https://github.com/a/b/c/pull/12", "", ""}, {"https://github.com/a/b/-/merge_requests/12", "", ""},
		{"https://tools.example/a/b/-/merge_requests/12", "", ""},
		{"http://tea.example:3000/a/b/pulls/12", "a/b", ""}, {"12", "", ""}, {"a/b#0", "", ""}, {"a/b#99999999999", "", ""},
	} {
		name, number, err := sites.Pull(c[0], c[1])
		if name != c[2] || (err == nil) != (c[2] != "") || err == nil && number != 12 {
			t.Errorf("%v: got %s, %d, %v", c, name, number, err)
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
		sites := Sites{{URL: test.apiURL}}
		if _, _, err := sites.Pull("https://"+test.host+"/acme/shop/pull/5", ""); (err == nil) != test.ok {
			t.Errorf("%+v: got %v", test, err)
		}
		if place, err := sites.Locate("https://" + test.host + "/acme/shop.git"); err != nil || (place.Stray == "") != test.ok {
			t.Errorf("%+v: got %+v, %v", test, place, err)
		}
	}
}
