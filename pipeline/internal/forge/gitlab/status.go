package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

var states = map[forge.State]gitlab.BuildStateValue{forge.Pending: gitlab.Pending, forge.Success: gitlab.Success, forge.Failure: gitlab.Failed}

// SetStatus adds a job to a pipeline, which is what a status is on GitLab.
func (c *Client) SetStatus(ctx context.Context, name string, status forge.Status) error {
	p, err := c.freshProject(ctx, name)
	if err != nil {
		return err
	}
	sha, job, err := c.jobFor(ctx, name, p, status)
	if err != nil {
		return err
	}
	job.Name, job.State, job.Description = new(forge.StatusName), states[status.State], &status.Description
	if status.URL != "" {
		job.TargetURL = &status.URL
	}
	_, err = call(ctx, c, "a commit status in "+name, func(options ...option) (*gitlab.CommitStatus, *gitlab.Response, error) {
		return c.api.Commits.SetCommitStatus(p.ID, sha, &job, options...)
	})
	switch {
	case status.State == forge.Pending && says(err, http.StatusBadRequest, "Cannot transition status"):
		return nil // it is pending already
	case gitlab.HasStatusCode(err, http.StatusConflict): // another status of the commit is being written
		return fault.From(err).Transient()
	}
	return err
}

// jobFor aims a status at the pipeline that decides whether the merge request can be merged.
// A pipeline of our own would take that one's place, and our success would hide its failure.
func (c *Client) jobFor(ctx context.Context, name string, p project, status forge.Status) (sha string, job gitlab.SetCommitStatusOptions, err error) {
	mr, err := c.pull(ctx, name, status.PR)
	if err != nil {
		return "", job, err
	}
	pipeline, ofPull := mr.Pipeline, fmt.Sprintf("refs/merge-requests/%d/", status.PR)
	ofHead := pipeline.SHA == status.SHA
	if pipeline.Ref == ofPull+"merge" { // it runs on a trial merge
		merge, err := c.commit(ctx, name, pipeline.SHA)
		if err != nil && !absent(err) {
			return "", job, err
		}
		ofHead = slices.Contains(merge.Parents, status.SHA)
	}
	switch {
	case ofHead && pipeline.Project == p.ID:
		return pipeline.SHA, gitlab.SetCommitStatusOptions{PipelineID: &pipeline.ID, Ref: &pipeline.Ref}, nil
	case mr.SourceProject == p.ID:
		return status.SHA, gitlab.SetCommitStatusOptions{Ref: &mr.SourceBranch}, nil
	}
	// A fork's branch may have the name of one of ours.
	return status.SHA, gitlab.SetCommitStatusOptions{Ref: new(ofPull + "head")}, nil
}
