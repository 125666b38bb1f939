package admission

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"precedent/internal/config"
	"precedent/internal/fault"
)

const goodCatalog = `configurations:
  - credential_env: PRECEDENT_EMBED_API_KEY
    provider: openai
    model: text-embedding-3-small
    model_revision: "2024-01"
    dimensions: 1536
    usd_per_million_tokens: 0.02
    pricing_revision: "2026-12"
    egress_revision: egress-1      # what may leave
    residency: openai
    max_tokens_per_request: 100000
    max_usd_per_day: 2.00
`

var goodEntry = Entry{
	CredentialEnv: "PRECEDENT_EMBED_API_KEY", Provider: "openai", Model: "text-embedding-3-small", ModelRevision: "2024-01",
	Dimensions: 1536, USDPerMillionTokens: 0.02, PricingRevision: "2026-12", EgressRevision: "egress-1", Residency: "openai",
	MaxTokensPerRequest: 100000, MaxUSDPerDay: 2,
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantRefusal holds every refusal to naming its cause and a mend.
func wantRefusal(t *testing.T, err error, code fault.Code, cause string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), cause) || fault.From(err).Hint == "" {
		t.Fatalf("got %+v, want %s with %q and a hint", fault.From(err), code, cause)
	}
}

// withValue is the good catalog with one key's value changed.
func withValue(key, value string) string {
	return regexp.MustCompile(`(?m) `+key+`: .*$`).ReplaceAllLiteralString(goodCatalog, " "+key+": "+value)
}

// asNotepad saves text as Windows does: UTF-16 with a byte-order mark, and CRLF.
func asNotepad(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"))) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func TestCatalogAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"plain":             goodCatalog,
		"CRLF and a mark":   "\uFEFF" + strings.ReplaceAll(goodCatalog, "\n", "\r\n"),
		"UTF-16":            asNotepad(goodCatalog),
		"Windows-1252":      "# r\xe9vis\xe9 \x96 ok\n" + goodCatalog,
		"no-break spaces":   strings.ReplaceAll(goodCatalog, " ", "\u00a0"),
		"document markers":  "---\n" + goodCatalog + "...\n",
		"unquoted revision": withValue("model_revision", "2024-01"),
		"quoted number":     withValue("dimensions", `"1536"`),
		"grouped digits":    withValue("max_tokens_per_request", "100_000"),
	} {
		if entry, err := LoadCatalog(save(t, text), config.Default().Embedding); err != nil || entry != goodEntry {
			t.Errorf("%s: got %+v, %v", name, entry, err)
		}
	}
}

func TestCatalogTakesAFreeModelAndARepoShare(t *testing.T) {
	t.Parallel()
	entry, err := LoadCatalog(save(t, withValue("usd_per_million_tokens", "0")+"    max_usd_per_repo_per_day: 0.5\n"), config.Default().Embedding)
	if err != nil || entry.USDPerMillionTokens != 0 || entry.MaxUSDPerRepoPerDay != 0.5 {
		t.Errorf("got %+v, %v", entry, err)
	}
}

func TestShippedCatalogChoosesNothing(t *testing.T) {
	t.Parallel()
	_, err := LoadCatalog("../../../catalog.yaml", config.Default().Embedding)
	wantRefusal(t, err, fault.CatalogInvalid, "holds no configuration")

	// The hint's outline, pasted as it is, is valid YAML and still chooses nothing.
	_, outline, _ := strings.Cut(fault.From(err).Hint, "\n")
	_, err = LoadCatalog(save(t, outline), config.Default().Embedding)
	wantRefusal(t, err, fault.CatalogInvalid, "lacks credential_env, provider, model, ")
}

func TestCatalogNeedsEveryField(t *testing.T) {
	t.Parallel()
	for _, key := range regexp.MustCompile(`(?m)^ +-? (\w+):`).FindAllStringSubmatch(goodCatalog, -1) {
		absent := regexp.MustCompile(` `+key[1]+`: .*`).ReplaceAllString(goodCatalog, "")
		for _, text := range []string{absent, withValue(key[1], ""), withValue(key[1], `" "`), withValue(key[1], "null")} {
			_, err := LoadCatalog(save(t, text), config.Default().Embedding)
			wantRefusal(t, err, fault.CatalogInvalid, "lacks "+key[1])
		}
	}
}

func TestCatalogRefusals(t *testing.T) {
	t.Parallel()
	_, entry, _ := strings.Cut(goodCatalog, "\n")
	for _, c := range []struct{ text, cause string }{
		{"", "holds no configuration"},
		{"configurations:\n", "holds no configuration"},
		{goodCatalog + entry, "holds 2 configurations"},
		{goodCatalog + "---\n" + goodCatalog, "more than one YAML document"},
		{"configurations: openai\n", "must be a list"},
		{"- a\n", "expected `key: value`"},
		{"configurations:\n\t- a: b\n", "not valid YAML: line 2"},
		{goodCatalog + "defaults: {}\n", `line 13: unknown field "defaults"`},
		{goodCatalog + "    batch: 4\n", `line 13: unknown field "batch"`},
		{goodCatalog + "    <<: {a: b}\n", `unknown field "<<"`},
		{goodCatalog + "    max_usd_per_day: 900\n", "max_usd_per_day is given twice"},
		{withValue("model_revision", "${REV}"), "line 5: model_revision is not a plain value"},
		{withValue("model_revision", "$REV"), "not a plain value"},
		{withValue("model_revision", "'%REV%'"), "not a plain value"},
		{withValue("model_revision", "'{{ rev }}'"), "not a plain value"},
		{withValue("model_revision", "{{ rev }}"), "not a plain value"},
		{withValue("model_revision", "!env REV"), "not a plain value"},
		{strings.Replace(withValue("residency", "*p"), "provider: ", "provider: &p ", 1), "residency is not a plain value"},
		{withValue("provider", "local"), "provider must be openai"},
		{withValue("egress_revision", "egress-0"), "egress_revision is not egress-1"},
		{withValue("residency", "anywhere"), "residency does not name the provider"},
		{withValue("model", "another"), "model differs from embedding.model"},
		{withValue("dimensions", "768"), "dimensions is 768, but embedding.dim is 1536"},
		{withValue("dimensions", "1,536"), "must be a whole number"},
		{withValue("max_tokens_per_request", "10"), "too small"},
		{withValue("usd_per_million_tokens", "0,02"), "must be an amount"},
		{withValue("usd_per_million_tokens", "-1"), "must be an amount"},
		{withValue("max_usd_per_day", "$2.00"), "no currency"},
		{withValue("max_usd_per_day", "Inf"), "must be an amount"},
		{withValue("max_usd_per_day", "NaN"), "must be an amount"},
		{withValue("max_usd_per_day", "0"), "must be above zero"},
		{goodCatalog + "    max_usd_per_repo_per_day: 3\n", "above max_usd_per_day"},
		{goodCatalog + "    max_usd_per_repo_per_day: 0\n", "must be above zero"},
		{withValue("credential_env", "GITHUB_TOKEN"), "must not be sent to a provider"},
		{goodCatalog + strings.Repeat("#\n", maxCatalogBytes), "larger than 64 KiB"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			_, err := LoadCatalog(save(t, c.text), config.Default().Embedding)
			wantRefusal(t, err, fault.CatalogInvalid, c.cause)
		})
	}
}

func TestCatalogNeverShowsAPastedKey(t *testing.T) {
	t.Parallel()
	key := "sk-" + strings.Repeat("x7Qa", 8)
	for _, field := range []string{"credential_env", "provider", "model", "dimensions", "residency", "egress_revision"} {
		_, err := LoadCatalog(save(t, withValue(field, key)), config.Default().Embedding)
		wantRefusal(t, err, fault.CatalogInvalid, field)
		if strings.Contains(err.Error()+fault.From(err).Hint, key) {
			t.Errorf("%s: the refusal shows the value", field)
		}
	}
}

func FuzzCatalog(f *testing.F) {
	for _, seed := range []string{goodCatalog, "configurations: []", "configurations: [&a {model: *a}]", withValue("model", "${X}"), "? [a]\n: b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		entry, err := parseCatalog(text)
		switch {
		case err != nil && err.Hint == "":
			t.Errorf("no mend for %v", err)
		case err == nil && (entry.Model == "" || entry.Dimensions <= 0 || !(entry.MaxUSDPerDay >= 0) || strings.Contains(entry.Model, "${")):
			t.Errorf("accepted %+v", entry)
		}
	})
}
