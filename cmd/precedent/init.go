package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/config"
	"precedent/internal/fault"
)

func (s *session) initCommand() *cli.Command {
	return &cli.Command{
		Name:  "init",
		Usage: "write a first config, with memory on",
		Description: "With no flags, memory uses the built-in embedder and no model reviews, so nothing leaves the machine.\n" +
			"A file that exists is never changed. Keys are read from the environment, and never written.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "model", Usage: "review with the chat model `NAME`"},
			&cli.StringFlag{Name: "base-url", Usage: "`URL` of the chat model's server, if not OpenAI's"},
			&cli.StringFlag{Name: "provider", Usage: "`KIND` of embedder: local (the default), or openai for any compatible server"},
			&cli.StringFlag{Name: "embedding-model", Usage: "`NAME` of the embedding model; implies --provider openai"},
			&cli.StringFlag{Name: "embedding-base-url", Usage: "`URL` of the embedding server; implies --provider openai"},
			&cli.IntFlag{Name: "embedding-dim", Usage: "width `N` of the embedding model's vectors", DefaultText: "1536"},
			&cli.StringFlag{Name: "github-api-url", Usage: "`URL` of the API of a GitHub Enterprise Server"},
			&cli.StringFlag{Name: "forge", Usage: "also use a forge of this `KIND`: gitlab, or gitea for Forgejo too; a terminal is asked for the rest"},
			&cli.StringFlag{Name: "forge-url", Usage: "`URL` of that forge's pages"},
			&cli.StringFlag{Name: "forge-name", Usage: "`NAME` with which the names of that forge's repos begin", DefaultText: "its kind"},
			&cli.StringFlag{Name: "forge-token-env", Usage: "the `VARIABLE` that holds that forge's token", DefaultText: "GITLAB_TOKEN or GITEA_TOKEN"},
		},
		Action: s.initialise,
	}
}

// initResult lists paths.
type initResult struct {
	Config  string   `json:"config"`
	Written []string `json:"written"`
	Kept    []string `json:"kept"`
}

func (s *session) initialise(c *cli.Context) error {
	forge, err := s.firstForge(c)
	if err != nil {
		return err
	}
	text, chosen, err := firstConfig(c, forge)
	if err != nil {
		return err
	}
	cfg, err := config.Parse(text)
	if err != nil {
		return err
	}
	dir, _, err := config.Dirs()
	if err != nil {
		return err
	}
	result := initResult{Config: filepath.Join(dir, config.FileName), Written: []string{}, Kept: []string{}}
	for _, file := range [][2]string{{result.Config, text}, {filepath.Join(dir, cfg.Indexing.Catalog), emptyCatalog}} {
		switch path, err := file[0], createFile(file[0], file[1]); {
		case err == nil:
			result.Written = append(result.Written, path)
		case !errors.Is(err, fs.ErrExist):
			return fault.New(fault.ConfigInvalid, "cannot write %s: %v", path, errors.Unwrap(err)).
				WithHint("set PRECEDENT_HOME to a folder that you may write to")
		case path == result.Config && chosen:
			return fault.New(fault.Usage, "%s exists already, so the flags were not applied", path).
				WithHint("edit that file, or move it away and run this again")
		default:
			result.Kept = append(result.Kept, path)
			if path == result.Config {
				cfg = nil
			}
		}
	}
	return s.print(result, nil, func(page *render.Page) { render.Initialised(page, result.Written, result.Kept, cfg) })
}

// createFile writes the whole file or none, and never over another. Only the
// user may read it, as they may put a DSN there.
func createFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = os.Remove(path) // the first error is the one to tell
	}
	return err
}

// firstConfig fills in the template, and reports whether any flag went into it.
func firstConfig(c *cli.Context, forge config.Forge) (text string, chosen bool, err error) {
	provider := "local"
	if c.String("embedding-model") != "" || c.String("embedding-base-url") != "" {
		if provider = "openai"; c.String("provider") == "local" {
			return "", false, usageError(c, errors.New("the local embedder has no model and no URL"), false)
		}
	}
	// setting is the value if there is one, and else an example in a comment.
	setting := func(key string, value any, example string) string {
		if value == "" || value == 0 {
			return "# " + key + " = " + example
		}
		chosen = true
		line, marshalErr := toml.Marshal(map[string]any{key: value})
		err = cmp.Or(err, marshalErr)
		return strings.TrimSpace(string(line))
	}
	providerLine := fmt.Sprintf("provider = %q", provider)
	if c.String("provider") != "" {
		providerLine = setting("provider", c.Value("provider"), "")
	}
	forgeHeader := "[[forge]]"
	if forge.Kind == "" {
		forgeHeader = "# " + forgeHeader
	}
	text = fmt.Sprintf(configTemplate, providerLine,
		setting("model", c.Value("embedding-model"), `"text-embedding-3-small"`),
		setting("dim", c.Value("embedding-dim"), "1536"),
		setting("base_url", c.Value("embedding-base-url"), `"http://localhost:11434/v1"`),
		setting("model", c.Value("model"), `"name-of-a-chat-model"`),
		setting("base_url", c.Value("base-url"), `"http://localhost:11434/v1"`),
		setting("api_url", c.Value("github-api-url"), `"https://github.example.com/api/v3"`),
		forgeHeader,
		setting("name", forge.Name, `"work"`),
		setting("kind", forge.Kind, `"gitlab"`),
		setting("url", forge.URL, `"https://git.example.com"`),
		setting("token_env", forge.TokenEnv, `"GITLAB_TOKEN"`))
	return text, chosen, err
}

const configTemplate = `# precedent's settings. docs/configuration.md lists them all, and
# "precedent doctor" checks them. Keys belong in the environment, not here.

[store]
## With no DSN here or in PRECEDENT_PG_DSN, precedent runs a private Postgres.
# dsn = "postgres://precedent@localhost/precedent"

[embedding]
## Memory: an earlier review comment is recalled when a change brings its mistake back.
enabled = true
## "local" is built in, and nothing leaves the machine. With "openai", scrubbed
## code goes to any compatible server on every read and write of memory.
## Its key is PRECEDENT_EMBED_API_KEY, or else OPENAI_API_KEY.
%s
%s
%s
%s

[review]
## With a model, scrubbed diffs go to OpenAI, or to the server at base_url. Its
## key is PRECEDENT_LLM_API_KEY, or else OPENAI_API_KEY. With none, a review
## shows precedents and a linter's findings only.
%s
%s

[github]
## The token is GITHUB_TOKEN. Only Enterprise Server needs a URL.
%s
## The repos that "precedent serve" reviews when a webhook arrives.
# repos = ["acme/*"]

## A GitLab, or a Gitea or Forgejo (kind "gitea"). Its repos are NAME/group/project.
## Repeat the section for each forge. See docs/forges.md.
%s
%s
%s
%s
%s
## For "precedent serve": the variable with the secret of /webhooks/NAME, and the repos to review.
# webhook_secret_env = "FORGE_WEBHOOK_SECRET"
# repos = ["acme/**"]

[privacy]
## Files that never reach a provider, beside built-in ones such as .env and *.pem.
# never_send = ["internal/billing/**"]

[indexing]
## Embedding a whole history through a remote provider costs money, so it has a
## switch of its own, and ceilings in catalog.yaml. See docs/bulk-indexing.md.
# enabled = false

## Nothing expires unless a rule says so.
# [[retention]]
# repo = "acme/*"
# older_than = "365d"
# every = "24h"
`

const emptyCatalog = `# The one remote embedding configuration that bulk indexing may use, with its
# price and its ceilings. Fill it in as docs/bulk-indexing.md shows.
configurations: []
`
