package pipeline

import (
	"context"

	"precedent/pipeline/internal/doctor"
)

type (
	// Health is how a check came out. Only Broken means that something must be mended.
	Health = doctor.Health
	// Check is the state of one dependency.
	Check = doctor.Check
)

// The outcomes of a check.
const (
	Healthy = doctor.Healthy
	Unused  = doctor.Unused
	Limited = doctor.Limited
	Broken  = doctor.Broken
)

// FailedCheck words an error as a check.
func FailedCheck(name string, err error) Check { return doctor.FailedCheck(name, err) }

// Diagnose tries each service that the config turns on, and no other. If repo is
// given, it also tries to read that on its forge. Without a store, it checks the rest.
func (p *Pipeline) Diagnose(ctx context.Context, repo string) []Check {
	return doctor.Doctor{Config: p.cfg, Store: p.store, Models: p.models, Index: p.index, Forge: p.forges.Client}.Diagnose(ctx, repo)
}
