package repo

import "testing"

func TestName(t *testing.T) {
	t.Parallel()
	if got, err := Name(" Acme/Shop.js "); got != "acme/shop.js" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"", "acme", "acme/", "a/b/c", "../b", "a/..", "a/b?x=1", "a/b\x00", "a/*"} {
		if _, err := Name(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestRepoOfAnAddress(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"https://git.example.com/api/v3/repos/acme/shop/pulls/comments/1": "acme/shop",
		"https://api.github.com/repos/repos/repos/pulls/1":                "repos/repos",
		"https://github.com/repos/shop/pull/1":                            "repos/shop",
		"http://127.0.0.1:8080/repos/acme/shop/pulls/1":                   "acme/shop",
		"https://github.com/acme":                                         "",
	} {
		if got, _ := OfAddress(address); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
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
