package config

import (
	"strings"
	"testing"

	"precedent/internal/fault"
)

func TestWrongExtraIsNamedAndNotQuoted(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		`extra.body = { max_tokens = 99999 }`:                                            "sets max_tokens",
		`extra.body = { top_p = nan }`:                                                   "JSON cannot",
		`extra.body = "zebra"`:                                                           "a table",
		`extra.headers = { Authorization = "zebra" }`:                                    "headers_env",
		`extra.headers = { x-api-key = "zebra" }`:                                        "headers_env",
		`extra.headers = { X-Team = "zebra\r\nHost: b" }`:                                "one line",
		`extra.headers = { "X Team" = "zebra" }`:                                         "does not allow",
		`extra.headers_env = { api-key = "zebra-1" }`:                                    "name of a variable",
		`base_url = "https://zebra.openai.azure.com/openai/deployments/m?api-version=1"`: "/openai/v1",
	} {
		for _, section := range []string{"[review]\n", "[embedding]\n"} {
			_, err := Parse(section + line)
			why := fault.From(err)
			if why == nil || why.Code != fault.ConfigInvalid || !strings.Contains(why.Message+why.Hint, want) || strings.Contains(why.Message+why.Hint, "zebra") {
				t.Errorf("%s%s: got %+v", section, line, why)
			}
		}
	}
}
