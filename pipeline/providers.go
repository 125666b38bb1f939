package pipeline

type providers struct{}
