package config

// GitHub says how to reach the forge.
type GitHub struct {
	APIURL string `toml:"api_url"`
}

func defaultGitHub() GitHub { return GitHub{} }

func (g GitHub) validate() error { return checkURL("github.api_url", g.APIURL) }
