package render

import "precedent/internal/config"

// Initialised says what init did and what to run next. cfg is the config that
// it wrote, or nil if there was one already.
func Initialised(page *Page, written, kept []string, cfg *config.Config) {
	for _, path := range written {
		page.Line("Wrote %s", path)
	}
	for _, path := range kept {
		page.Line("Kept %s as it was", path)
	}
	token := "the forge's token"
	if cfg != nil {
		page.Line("")
		if cfg.Embedding.Local() {
			page.Line("Memory is on, with the built-in embedder, which sends nothing anywhere.")
		} else {
			page.Line("Memory is on: scrubbed code goes to %s. Its key is PRECEDENT_EMBED_API_KEY, or else OPENAI_API_KEY.", cfg.Embedding.Model)
			page.Line("To embed a whole history there, see docs/bulk-indexing.md.")
		}
		if cfg.Review.Model == "" {
			page.Line("No model reviews until you set one under [review]; reviews show precedents.")
		} else {
			page.Line("Scrubbed diffs go to %s for review. Its key is PRECEDENT_LLM_API_KEY, or else OPENAI_API_KEY.", cfg.Review.Model)
		}
		token = "GITHUB_TOKEN"
		for _, f := range cfg.Forges {
			page.Line("A repo on %s is named %s/GROUP/PROJECT.", f.URL, f.Name)
			token = f.TokenEnv
		}
		if len(cfg.Forges) == 0 {
			page.Line("For repos on GitLab, Gitea or Forgejo, fill in [[forge]].")
		}
	}
	page.Line("\n%s", Bold.Of("Next:"))
	page.Table([][]string{
		{"  precedent doctor", "# start the database, and check the set-up"},
		{"  precedent backfill --repo .", "# in a checkout, learn its past reviews, with " + token + " set"},
		{"  precedent index --repo .", "# read its code, against which the rules are tested"},
		{"  precedent review --working --repo .", "# review what you have not yet committed"},
	})
}
