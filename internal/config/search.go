package config

// Search tunes code search.
type Search struct{}

func defaultSearch() Search { return Search{} }

func (Search) validate() error { return nil }
