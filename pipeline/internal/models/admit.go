package models

import (
	"context"
	"path/filepath"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline/internal/admission"
)

// Revalidate checks the configured files again and, if they pass, ends any withdrawal.
func (m *Models) Revalidate(ctx context.Context, entry admission.Entry) (Grant, error) {
	// This also records a withdrawal that no worker has noticed yet.
	g, err := m.CurrentGrant(ctx)
	if m.cfg.Indexing.Admission == config.AdmitByBudget || err != nil && !fault.Is(err, fault.AdmissionWithdrawn) {
		return g, err
	}
	files, err := m.readAdmissionFiles()
	if err != nil {
		return Grant{}, err
	}
	if g, err = m.verify(entry, files); err != nil {
		return g, err
	}
	// Always start a new round. The files may have been rewritten with the same
	// bytes, and a worker that read the old ones would otherwise withdraw again.
	return g, m.store.Readmit(ctx, m.admissionOf(entry, files))
}

// Draft writes a manifest beside the evidence, for a person to read. It admits nothing.
func (m *Models) Draft(entry admission.Entry, evidence string, pinRelease bool) (Grant, error) {
	path, err := admission.EvidenceToDraft(m.cfg, evidence)
	if err != nil {
		return Grant{}, err
	}
	file, err := admission.ReadEvidence(path)
	if err != nil {
		return Grant{}, err
	}
	manifest, gates, err := admission.Draft(file, m.Effective(entry), admission.NewTerms(m.cfg, entry))
	g := Grant{entry: entry, Repos: m.scope(manifest.Repo), Gates: gates}
	if err != nil {
		return g, err
	}
	if pinRelease {
		if manifest.Release = m.build.Release; manifest.Release == "" {
			return g, fault.New(fault.Usage, "this binary was built from no known commit, so a manifest cannot name it").
				WithHint("leave out --pin-release, or use a binary built from a clean git checkout")
		}
	}
	data, err := admission.Encode(manifest)
	if err != nil {
		return g, err
	}
	draft, err := admission.WriteDraft(m.cfg, filepath.Dir(path), data)
	if err != nil {
		return g, admission.CannotWrite(err)
	}
	g.Manifest, g.Evidence = draft, path
	return g, nil
}
