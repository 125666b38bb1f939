package config

import (
	"strings"
	"testing"
)

func TestIndexingRefusals(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*Indexing){
		"indexing.admission":  func(i *Indexing) { i.Admission = "none" },
		"indexing.catalog":    func(i *Indexing) { i.Catalog = "" },
		"two different files": func(i *Indexing) { i.Manifest, i.Evidence = "a.json", "./a.json" },
		`holds "acme"`:        func(i *Indexing) { i.Repos = []string{"acme"} },
		`holds "acme/["`:      func(i *Indexing) { i.Repos = []string{"acme/["} },
	} {
		indexing := defaultIndexing()
		change(&indexing)
		if err := indexing.validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
