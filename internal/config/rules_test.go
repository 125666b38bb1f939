package config

import (
	"strings"
	"testing"

	"precedent/internal/fault"
)

func TestDistillingNeedsACeilingThatCanHold(t *testing.T) {
	t.Parallel()
	const (
		priced = `model = "m", usd_per_million_input_tokens = 1, usd_per_million_output_tokens = 4`
		free   = `model = "m", usd_per_million_input_tokens = 0, usd_per_million_output_tokens = 0`
	)
	for _, c := range []struct{ review, rules, wrong string }{
		{priced, `distil = true, max_usd_per_day = 2`, ""},
		{free, `distil = true`, ""},
		{`model = "m"`, `distil = false`, ""},
		{``, `distil = true, max_usd_per_day = 2`, "rules.distil"},
		{priced, `distil = true`, "rules.max_usd_per_day"},
		{`model = "m"`, `distil = true, max_usd_per_day = 2`, "prices"},
		{`model = "m", usd_per_million_input_tokens = 0`, `distil = true`, "prices"},
		{priced, `distil = true, max_usd_per_day = -1`, "rules.max_usd_per_day"},
		{priced, `distil = true, max_usd_per_day = inf`, "rules.max_usd_per_day"},
		{priced, `max_usd_per_day = nan`, "rules.max_usd_per_day"},
	} {
		_, err := Parse("review = {" + c.review + "}\nrules = {" + c.rules + "}")
		if c.wrong == "" && err != nil || c.wrong != "" && (!fault.Is(err, fault.ConfigInvalid) || !strings.Contains(err.Error(), c.wrong)) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
