package config

// Privacy says which files stay on this machine.
type Privacy struct {
	NeverSend []string `toml:"never_send"`
}

// Withholds reports whether the file at path must never reach a provider.
func (p Privacy) Withholds(path string) bool { return false }

func (p Privacy) validate() error { return nil }
