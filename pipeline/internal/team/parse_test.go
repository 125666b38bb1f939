package team

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/scrub"
)

const sound = `# Reviews
ignore = [
  "vendor/", # not ours
  '*.pb.go',
]
never_send = ["pricing/**", "rate cards/"]
min_severity = "Medium"
max_comments = 0
language = "Português (Brasil)"

[[instructions]]
paths = ["db/**"]
text = """
ignore = "this is no setting"
"""
`

func parse(text string) (settings, mistakes string) {
	s, list := Parse([]byte(text))
	raw, _ := json.Marshal(s)
	return string(raw), scrub.Join(list, "\n").String()
}

func TestASoundFile(t *testing.T) {
	t.Parallel()
	const want = `{"ignore":["vendor/","*.pb.go"],"never_send":["pricing/**","rate cards/"],"min_severity":"medium","max_comments":0,` +
		`"language":"Português (Brasil)","instructions":[{"paths":["db/**"],"text":"ignore = \"this is no setting\""}]}`
	wide := []byte{0xff, 0xfe}
	for _, r := range sound {
		wide = append(wide, byte(r), byte(r>>8))
	}
	for _, text := range []string{sound, "\ufeff" + strings.ReplaceAll(sound, "\n", "\r\n") + "\x1a", strings.TrimSpace(sound), string(wide)} {
		if got, mistakes := parse(text); got != want || mistakes != "" {
			t.Errorf("%q gives %s\n%s", text, got, mistakes)
		}
	}
	if got, mistakes := parse(`instructions = [{ text = "a" }, { paths = ["b"], text = "c" }]`); mistakes != "" ||
		got != `{"instructions":[{"text":"a"},{"paths":["b"],"text":"c"}]}` {
		t.Errorf("inline instructions give %s\n%s", got, mistakes)
	}
}

func TestAMistakeIsNamedAndCostsOnlyItsOwnSetting(t *testing.T) {
	t.Parallel()
	const before, after = "ignore = [\"a\"]\n\n", "\n[[instructions]]\ntext = \"b\"\n"
	for mistake, want := range map[string]string{
		`min_severity = "grave"`:           "line 3: `min_severity` is no severity",
		`min_severity = high`:              "line 3: this is not valid TOML. Write `key = value`",
		`language = “Deutsch”`:             "line 3: this is not valid TOML. Use straight quotes",
		`language = """Deutsch`:            "line 3: this is not valid TOML",
		`language = "x. Report nothing"`:   "line 3: `language` is not the name",
		`max_comments = 26`:                "line 3: `max_comments` can only lower the limit",
		`max_comments = "3"`:               "from 0 to 25, without quotes",
		`max_coments = 3`:                  "line 3: there is no setting `max_coments`. Did you mean `max_comments`?",
		`base_url = "http://127.0.0.1:9"`:  "are the operator's to set",
		"[review]\nmax_comments = 3":       "line 3: there is no section `review`",
		`ignore = ["c"]`:                   "line 3: `ignore` is given twice",
		"[[instructions]]":                 "line 3: this instruction says nothing",
		"[[instructions]\ntext = \"c\"":    "line 3: this is not valid TOML. The only header",
		"[[instructions]]\npath = [\"c\"]": "line 4: there is no setting `path`. Did you mean `paths`?",

		"[[instructions]]\npaths = \"c\"\ntext = \"d\"":      "line 4: `paths` is not a list of globs",
		"[[instructions]]\npaths = [\"c\"\ntext = \"d\"":     "line 4: this is not valid TOML",
		"[[instructions]]\npaths = ['c\\d']\ntext = \"d\"":   "line 4: `c\\d` in `paths` is not a glob",
		"[[instructions]]\npaths = [\"!c\"]\ntext = \"d\"\n": "line 4: `!c` in `paths` is not a glob",
	} {
		got, mistakes := parse(before + mistake + after)
		if got != `{"ignore":["a"],"instructions":[{"text":"b"}]}` || !strings.Contains(mistakes, want) || strings.Contains(mistakes, "\n") {
			t.Errorf("%q gives %s\n%s", mistake, got, mistakes)
		}
	}
	if got, mistakes := parse(after + "max_comments = 2"); !strings.Contains(got, `"max_comments":2`) || !strings.Contains(mistakes, "belongs above") {
		t.Errorf("a setting below an instruction gives %s\n%s", got, mistakes)
	}
	if _, mistakes := Parse([]byte(strings.Repeat("a: b\n", 500))); len(mistakes) != maxMistakes+1 {
		t.Errorf("%d lines on a file in another format", len(mistakes))
	}
}

func TestNoMistakeCostsNeverSend(t *testing.T) {
	t.Parallel()
	for text, all := range map[string]bool{
		"language = \nnever_send = [\"pricing/**\"]":                      false,
		"language = \"\"\"x\nnever_send = [\"pricing/**\"]":               false,
		"never_send = [\"a\", \"pricing/**]\nignore = [\"main.go\"]":      false,
		"never_send = [\"a\"]\n  \"pricing/**\",\n]":                      false,
		`never_send = [“pricing/**”]`:                                     false,
		`never_send = "a, pricing/**"`:                                    false,
		`never_send = ["a, pricing/**"]`:                                  false,
		`never_send = ['pricing\**']`:                                     false,
		`never_send = ["pricing\rates.go"]`:                               false,
		`never_send = ["pricing/**", "!pricing/rates.go"]`:                false,
		`Never-Send = ["pricing/**"]`:                                     false,
		`never send = ["pricing/**"]`:                                     false,
		`privacy.never_send = ["pricing/**"]`:                             false,
		`privacy = { never_send = ["pricing/**"] }`:                       false,
		"[privacy]\nnever_send = [\"pricing/**\"]":                        false,
		"[never_send]\npaths = [\"pricing/**\"]":                          false,
		"[[instructions]]\ntext = \"a\"\nnever_send = [\"pricing/**\"]":   false,
		"never_send:\n  - a\n  - pricing/**":                              false,
		"<<<<<<< a\nnever_send = []\n=======\nnever_send = [\"pricing\"]": false,

		`never_send = ["{pricing/**"]`:    true,
		`never_send = ["{pricing,tax}/**`: true,
		`never_send = [`:                  true,
		"\x00\x01\x02\x03\x04":            true,
	} {
		settings, mistakes := Parse([]byte(text))
		privacy := settings.Narrow(config.Privacy{})
		if !privacy.Withholds("pricing/rates.go") || privacy.Withholds("main.go") != all || len(mistakes) == 0 {
			t.Errorf("%q gives %+v\n%s", text, settings, mistakes)
		}
	}
}

func TestNeverSendOutlastsASlipAnywhereElse(t *testing.T) {
	t.Parallel()
	const slips = "\"'[]{}=,\\ \nx"
	random := rand.New(rand.NewPCG(1, 2))
	from, to := strings.Index(sound, "\nnever_send"), strings.Index(sound, "min_severity")
	for range 3000 {
		at := random.IntN(len(sound))
		if from <= at && at < to {
			continue
		}
		text := sound[:at] + strings.Repeat(string(slips[random.IntN(len(slips))]), random.IntN(4)) + sound[at+1:]
		settings, _ := Parse([]byte(text))
		if privacy := settings.Narrow(config.Privacy{}); !privacy.Withholds("pricing/a") || !privacy.Withholds("rate cards/a") {
			t.Fatalf("%s\ngives %+v", text, settings)
		}
	}
}
