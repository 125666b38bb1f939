package config

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

func loadSaved(t *testing.T, content string) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PRECEDENT_HOME", dir)
	if err := os.WriteFile(filepath.Join(dir, FileName), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load()
}

func TestFolders(t *testing.T) {
	t.Chdir("/")
	usual := [2]string{"/h/.config/precedent", "/h/.local/share/precedent"}
	if runtime.GOOS == "darwin" {
		usual = [2]string{"/h/Library/Application Support/precedent", "/h/Library/Application Support/precedent"}
	}
	for _, c := range []struct {
		chosen, config, data string
		want                 [2]string
	}{
		{want: usual},
		{config: "relative", data: "relative", want: usual},
		{config: "/c", data: "/d", want: [2]string{"/c/precedent", "/d/precedent"}},
		{chosen: "p", config: "/c", want: [2]string{"/p", "/p"}},
		{chosen: "~/p", want: [2]string{"/h/p", "/h/p"}},
	} {
		t.Setenv("HOME", "/h")
		t.Setenv("PRECEDENT_HOME", c.chosen)
		t.Setenv("XDG_CONFIG_HOME", c.config)
		t.Setenv("XDG_DATA_HOME", c.data)
		cfg, err := Load()
		if err != nil || [2]string{cfg.Dir, cfg.DataDir} != c.want {
			t.Errorf("%+v: got %+v, %v", c, cfg, err)
		}
	}
}

func TestConfigAsWindowsSavesIt(t *testing.T) {
	const clean = "# café\n[review]\nmodel = \"modèle\"\ntimeout = \"90s\"\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	ansi, _ := charmap.Windows1252.NewEncoder().String(crlf)
	want := defaultReview()
	want.Model, want.Timeout = "modèle", Duration{90 * time.Second}
	for _, saved := range []string{clean, crlf, "\ufeff" + crlf, wide, ansi, crlf + "\x1a", strings.ReplaceAll(clean, "\n", "\r")} {
		if cfg, err := loadSaved(t, saved); err != nil || !reflect.DeepEqual(cfg.Review, want) {
			t.Errorf("%q: got %+v, %v", saved, cfg, err)
		}
	}
	if _, err := loadSaved(t, strings.Repeat("#\n", maxFileBytes)); !fault.Is(err, fault.ConfigInvalid) {
		t.Errorf("oversized file: %v", err)
	}
}

func TestOwnCredentialsAreConcealed(t *testing.T) {
	secret := func() string { return strings.ToLower(rand.Text()) }
	inFile := secret()
	secrets := []string{inFile}
	for _, name := range []string{
		"PRECEDENT_EMBED_API_KEY", "PRECEDENT_LLM_API_KEY", "OPENAI_API_KEY", "GITHUB_TOKEN",
		"PRECEDENT_API_TOKEN", "PRECEDENT_WEBHOOK_SECRET", "PGPASSWORD", "PRECEDENT_PG_DSN",
		"PRECEDENT_OLD_EMBED_API_KEY", "PRECEDENT_GITHUB_APP_KEY",
	} {
		t.Setenv(name, secret())
		secrets = append(secrets, os.Getenv(name))
	}
	cfg, err := loadSaved(t, "[store]\ndsn = '"+inFile+"'")
	if err != nil || cfg.Store.DSN != os.Getenv("PRECEDENT_PG_DSN") || cfg.Embedding.Enabled {
		t.Fatalf("the environment's DSN must win, and no key turn memory on: %+v, %v", cfg, err)
	}
	for i, value := range secrets {
		if strings.Contains(scrub.Clean("saw "+value+" here").String(), value) {
			t.Errorf("credential %d is not concealed", i)
		}
	}
}

var mistakes = map[string]string{
	"[embedding]\n\nenabeld = true":         "line 3: unknown key embedding.enabeld | did you mean enabled, under [embedding]?",
	"[embeddings]\nenabled = true":          "line 1: unknown key embeddings | did you mean [embedding]?",
	"[embedding]\ndimensions = 3":           "did you mean dim, under [embedding]?",
	"[review]\nbase-url = ''":               "did you mean base_url, under [review]?",
	"dsn = ''":                              "line 1: unknown key dsn | did you mean dsn, under [store]?",
	"[[retention]]\nolderthan = '1d'":       "line 2: unknown key retention.olderthan | did you mean older_than, under [[retention]]?",
	"[review]\napi_key = 'x'":               "read from the environment",
	"colour = 1":                            "lists every setting",
	"[embedding]\nenabled = 'yes'":          "line 2: embedding.enabled must be true or false",
	"[embedding]\ndim = 1.5":                "line 2: embedding.dim must be a whole number",
	"[privacy]\nnever_send = '*.key'":       "line 2: privacy.never_send must be a list",
	"[review]\ntimeout = 'soon'":            "line 2: review.timeout must be a duration",
	"[review]\ntimeout = 30":                "a duration such as",
	"store = 1":                             "line 1: store must be a section",
	"[review]\nmodel = 'a'\nmodel = 'b'":    "line 3: this key or section is given twice",
	"[review]\n[store]\n[review]":           "line 3: this key or section is given twice",
	"[review]\nmodel = name":                "line 2, column",
	"[review]\nmodel = “name”":              "typographic quotes",
	"[indexing]\ncatalog = \"C:\\Users\\\"": "single quotes",
	"[review]\nbase_url = 'localhost:8080'": "review.base_url is not an http or https URL",
}

func TestMistakesAreExplained(t *testing.T) {
	t.Parallel()
	for text, want := range mistakes {
		_, err := Parse(text)
		if !fault.Is(err, fault.ConfigInvalid) {
			t.Errorf("%q: got %v", text, err)
		} else if got := err.Error() + " | " + fault.From(err).Hint; !strings.Contains(got, want) {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestErrorsQuoteNoCredential(t *testing.T) {
	t.Parallel()
	password := "9" + strings.ToLower(rand.Text())
	for _, text := range []string{
		"[store]\ndsn = postgres://u:%@db/x", "[store]\ndsn = \"postgres://u:%@db/x", "[store]\ndsn = %",
		"[store]\ndsn = ['postgres://u:%@db/x']", "[store]\ndns = 'postgres://u:%@db/x'", "postgres://u:%@db/x",
		"[store]\ndsn = 'postgres://u:%@db/x'\n!", "[review]\ntimeout = 'postgres://u:%@db/x'",
		"[review]\nbase_url = 'https://u:%@example.com'", "[review]\nbase_url = 'https://example.com/v1?key=%'",
		"[review]\nbase_url = 'https://example.com:%'", "[github]\napi_url = '%'",
	} {
		_, err := Parse(strings.ReplaceAll(text, "%", password))
		if err == nil || strings.Contains(err.Error()+fault.From(err).Hint, password[:8]) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestEverySettingIsInTheManual(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for key := range settings() {
		section, name, nested := strings.Cut(key, ".")
		_, rest, _ := strings.Cut(string(manual), "## `"+header(section)+"`")
		if table, _, _ := strings.Cut(rest, "\n## "); nested && !strings.Contains(table, "| `"+name+"` |") {
			t.Errorf("docs/configuration.md lacks %s", key)
		}
	}
}

func TestParseDuration(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "1h30m": 90 * time.Minute, "365d": 365 * day, "2w": 14 * day,
		"1.5d": 36 * time.Hour, "1w 3d12h": 10*day + 12*time.Hour, " 90 Days ": 90 * day, "100000d": 100000 * day,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "30", "d", "-1d", "1d-1h", "6M", "6mo", "1y", "1..2d", "1 2d", "200000d", "100000d100000d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"365d", "1w 2.5h", "15250w", "1µs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if again, _ := ParseDuration(d.String()); err == nil && (d < 0 || again != d) {
			t.Fatalf("%q gave %v, which reads back as %v", text, d, again)
		}
	})
}

func FuzzParse(f *testing.F) {
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse(text); err != nil && !fault.Is(err, fault.ConfigInvalid) {
			t.Fatalf("untyped error: %v", err)
		}
	})
}
