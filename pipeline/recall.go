package pipeline

type recaller struct{}
