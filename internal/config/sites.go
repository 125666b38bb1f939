package config

import "precedent/internal/repo"

// Sites says where each forge is, so that an address can be read as a repo's name.
func (c *Config) Sites() (sites repo.Sites) {
	for _, f := range c.AllForges() {
		sites = append(sites, repo.Site{Name: f.Name, URL: f.URL, Nested: f.Kind == KindGitLab})
	}
	return sites
}
