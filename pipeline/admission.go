package pipeline

type admissions struct{}
