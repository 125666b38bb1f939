package repo

import "testing"

func TestANameOfThreePartsOrMoreBeginsWithItsForge(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][4]string{
		"acme/shop":          {"", "acme/shop", "acme", "shop"},
		"work/acme/shop":     {"work", "acme/shop", "acme", "shop"},
		"work/work/sub/shop": {"work", "work/sub/shop", "work/sub", "shop"},
	} {
		owner, last := Split(name)
		if got := [4]string{Forge(name), Path(name), owner, last}; got != want {
			t.Errorf("%s: got %q", name, got)
		}
		if back, err := On(want[0], want[1]); back != name {
			t.Errorf("%s: got back %q, %v", name, back, err)
		}
	}
	// Else a delivery to one forge could name a repo of another.
	for _, bad := range [][2]string{{"", "work/acme/shop"}, {"work", "shop"}, {"work", ""}} {
		if name, err := On(bad[0], bad[1]); err == nil {
			t.Errorf("%q gave %s", bad, name)
		}
	}
}
