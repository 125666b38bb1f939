package fakegithub

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxDescriptionChars = 140

// Status is a commit status that was set.
type Status struct {
	SHA         string `json:"-"`
	Context     string `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
}

// Statuses returns all that were set on a commit, oldest first. The last of each Context stands.
func (r *Repo) Statuses(sha string) []Status {
	defer r.server.lock()()
	return slices.DeleteFunc(slices.Clone(r.statuses), func(s Status) bool { return s.SHA != sha })
}

func (r *Repo) createStatus(w http.ResponseWriter, req *http.Request) {
	status := Status{SHA: req.PathValue("sha")}
	if !decode(w, req, &status) {
		return
	}
	problem := ""
	switch {
	case !r.hasCommit(status.SHA):
		problem = "No commit found for SHA: " + status.SHA
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, status.State):
		problem = "state is not included in the list"
	case utf8.RuneCountInString(status.Description) > maxDescriptionChars:
		problem = "description is too long (maximum is 140 characters)"
	case strings.ContainsFunc(status.Description, func(c rune) bool { return utf8.RuneLen(c) == 4 }):
		problem = "description doesn't accept 4-byte Unicode"
	case status.URL != "" && !strings.HasPrefix(status.URL, "http://") && !strings.HasPrefix(status.URL, "https://"):
		problem = "target_url must use http(s) scheme"
	}
	if problem != "" {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed", object{"resource": "Status", "code": "custom", "message": problem})
		return
	}
	status.Context = cmp.Or(status.Context, "default")
	r.statuses = append(r.statuses, status)
	reply(w, http.StatusCreated, status)
}

func (r *Repo) hasCommit(sha string) bool {
	for _, pull := range r.pulls {
		if _, was := pull.earlier[sha]; was {
			return true
		}
	}
	_, ok := r.commits[sha]
	return ok
}
