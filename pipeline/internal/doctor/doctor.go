// Package doctor tries each service that precedent depends on, as real work would use it.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/indexing"
	"precedent/pipeline/internal/models"
	"precedent/store"
)

// Doctor checks one installation.
type Doctor struct {
	Config *config.Config
	// Store is nil if the database could not be opened.
	Store  *store.Store
	Models *models.Models
	Index  *indexing.Index
	// Forge is called only for a forge that the config or the caller turns on.
	Forge func(config.Forge) (*forge.Client, error)
}

// Health is how a check came out. Only Broken means that something must be mended.
type Health string

// The outcomes of a check.
const (
	Healthy Health = "ok"
	Unused  Health = "off"
	Limited Health = "warning"
	Broken  Health = "failed"
)

// Check is the state of one dependency.
type Check struct {
	Name   string `json:"name"`
	Status Health `json:"status"`
	Detail string `json:"detail"`
	Hint   string `json:"hint"`
	// Code is set if an error is behind the status.
	Code fault.Code `json:"code"`
}

// FailedCheck words an error as a check.
func FailedCheck(name string, err error) Check {
	why := fault.Scrubbed(store.Classify(err))
	status := Broken
	if !why.ResumeAt.IsZero() {
		status = Limited // a rate limit or a ceiling ends by itself
	}
	return Check{Name: name, Status: status, Detail: why.Message, Hint: why.Hint, Code: why.Code}
}

// probeTimeout leaves a local server time to load its model.
const probeTimeout = 2 * time.Minute

type probe struct {
	name string
	run  func(context.Context) (Check, error)
}

// Diagnose runs the checks side by side. They send only words of their own.
func (d Doctor) Diagnose(ctx context.Context, repo string) []Check {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var probes []probe
	if d.Store != nil {
		probes = []probe{{"postgres", d.probePostgres}, {"schema", probeSchema}}
	}
	probes = append(probes, probe{"embedder", d.probeEmbedder}, probe{"review model", d.probeModel})
	probes = append(probes, d.forgeProbes(repo)...)
	probes = append(probes, probe{"admission", d.probeAdmission})

	checks := make([]Check, len(probes))
	var group sync.WaitGroup
	for i, probe := range probes {
		group.Go(func() {
			check, err := probe.run(ctx)
			if check.Name = probe.name; err != nil {
				check = FailedCheck(probe.name, err)
			}
			checks[i] = check
		})
	}
	group.Wait()
	return checks
}

func healthy(format string, args ...any) Check {
	return Check{Status: Healthy, Detail: fmt.Sprintf(format, args...)}
}

func (d Doctor) probePostgres(ctx context.Context) (Check, error) {
	postgres, pgvector, err := d.Store.Versions(ctx)
	if err != nil {
		return Check{}, err
	}
	whose := "your own"
	if d.Config.Store.DSN == "" {
		whose = "private"
	}
	if d.Store.Pooled() {
		whose += ", through a pooler"
	}
	check := healthy("%s, version %s, with pgvector %s", whose, postgres, pgvector)
	warning, err := d.Store.Check(ctx)
	if warning != nil {
		check = Check{Status: Limited, Detail: check.Detail + "; " + warning.Message, Hint: warning.Hint, Code: warning.Code}
	}
	return check, err
}

// probeSchema has nothing to ask: a store opens only at this version.
func probeSchema(context.Context) (Check, error) {
	return healthy("up to date, at version %d", store.SchemaVersion()), nil
}

func (d Doctor) probeAdmission(ctx context.Context) (Check, error) {
	switch {
	case d.Config.Embedding.Local():
		return Check{Status: Unused, Detail: "not needed for the built-in embedder"}, nil
	case !d.Config.Indexing.Enabled:
		check := Check{Status: Unused, Detail: "bulk embedding is off"}
		if d.Config.Embedding.Enabled {
			check.Status, check.Detail = Limited, "bulk embedding is off, so a backfill's findings will not be recalled"
			check.Hint = "set enabled = true under [indexing], then run `precedent admit`"
		}
		return check, nil
	case d.Store == nil:
		return Check{Status: Limited, Detail: "not checked, as it needs the database"}, nil
	}
	grant, err := d.Models.CurrentGrant(ctx)
	if err != nil {
		check := FailedCheck("", err)
		check.Status = Broken // a withdrawal pauses work, but does not end by itself
		return check, nil
	}
	return healthy("admitted by %s, for %s", d.Config.Indexing.Admission, cmp.Or(strings.Join(grant.Repos, ", "), "every repo")), nil
}
