package fakegitlab

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// Pipeline holds the statuses of a commit, by name.
type Pipeline struct {
	ID       int64
	SHA, Ref string
	Statuses map[string]Status
}

// Status is a job that was reported from outside.
type Status struct {
	State, Description string
	URL                string `json:"target_url"`
}

// RunPipeline starts a merge request's pipeline, on its head or on a trial merge.
func (p *Project) RunPipeline(iid int, onMerge bool) {
	defer p.lock()()
	pull := p.pulls[iid-1]
	sha, ref := pull.head, "head"
	if onMerge {
		sha, ref = p.commit(nil, p.main, pull.head), "merge"
	}
	pull.pipeline = p.addPipeline(sha, fmt.Sprintf("refs/merge-requests/%d/%s", iid, ref))
}

func (p *Project) addPipeline(sha, ref string) *Pipeline {
	p.pipelines = append(p.pipelines, &Pipeline{p.newID(), sha, ref, map[string]Status{}})
	return p.pipelines[len(p.pipelines)-1]
}

// Pipelines returns them all, oldest first.
func (p *Project) Pipelines() (all []Pipeline) {
	defer p.lock()()
	for _, pipeline := range p.pipelines {
		all = append(all, Pipeline{pipeline.ID, pipeline.SHA, pipeline.Ref, maps.Clone(pipeline.Statuses)})
	}
	return all
}

// setStatus joins the newest pipeline that fits, or else makes one.
func (p *Project) setStatus(w http.ResponseWriter, r *http.Request) {
	var sent struct {
		Status
		Name, Ref  string
		PipelineID int64 `json:"pipeline_id"`
	}
	if !decode(w, r, &sent) {
		return
	}
	sha, known := p.resolve(r.PathValue("sha"))
	var pipeline *Pipeline
	for _, other := range p.pipelines {
		if other.SHA == sha && cmp.Or(sent.Ref, other.Ref) == other.Ref && cmp.Or(sent.PipelineID, other.ID) == other.ID {
			pipeline = other
		}
	}
	switch {
	case p.roles[Login] < Developer:
		refuse(w, http.StatusForbidden, "403 Forbidden")
	case !known || pipeline == nil && (sent.PipelineID != 0 || sent.Ref == ""):
		refuse(w, http.StatusNotFound, "404 References for commit Not Found")
	case !slices.Contains([]string{"pending", "running", "success", "failed", "canceled"}, sent.State) || len(sent.Description) > 255:
		refuse(w, http.StatusBadRequest, "400 Bad request")
	case pipeline != nil && sent.State == "pending" && pipeline.Statuses[sent.Name].State == "pending":
		refuse(w, http.StatusBadRequest, "Cannot transition status via :enqueue from :pending")
	default:
		if pipeline == nil {
			pipeline = p.addPipeline(sha, sent.Ref)
		}
		pipeline.Statuses[sent.Name] = sent.Status
		for _, pull := range p.pulls {
			if pull.head == sha && pull.branch() == pipeline.Ref {
				pull.pipeline = pipeline
			}
		}
		reply(w, http.StatusCreated, object{"id": p.newID(), "status": sent.State, "name": sent.Name})
	}
}
