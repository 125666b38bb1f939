package config

// Recall tunes which precedents are shown.
type Recall struct{}

func defaultRecall() Recall { return Recall{} }

func (Recall) validate() error { return nil }
