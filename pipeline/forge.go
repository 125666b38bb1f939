package pipeline

type forges struct{}
