package money

import "testing"

func TestDollars(t *testing.T) {
	for usd, want := range map[float64]string{0: "$0.00", 12: "$12.00", 0.05: "$0.05", 0.025: "$0.025", 0.00042: "$0.00042", 1e-9: "$0.000001"} {
		if got := Dollars(usd); got != want {
			t.Errorf("%v: got %s, want %s", usd, got, want)
		}
	}
}
