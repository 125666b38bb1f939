package fakegitlab

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

// The roles.
const (
	Guest     = 10
	Reporter  = 20
	Developer = 30
	Owner     = 50
)

// Maintainer is a Developer of every project, and the author of whatever names none.
const Maintainer = "maintainer"

// Files are the contents of a commit, by path.
type Files = map[string]string

// Project is a repo. Its default branch is "main".
type Project struct {
	*Server
	id               int
	path, visibility string
	formerPaths      []string
	hidden           bool
	resolvesOutdated bool
	roles            map[string]int

	main      string
	commits   map[string]commit
	pulls     []*pullState
	pipelines []*Pipeline
}

type commit struct {
	files   Files
	parents []string
}

// Project adds a public project.
func (s *Server) Project(path string) *Project {
	defer s.lock()()
	p := &Project{Server: s, id: len(s.projects) + 1, path: path, visibility: "public", roles: map[string]int{}, commits: map[string]commit{}}
	p.setRole(Login, Developer)
	p.setRole(Maintainer, Developer)
	s.projects = append(s.projects, p)
	return p
}

// SetRole gives someone a role or, with 0, takes it away.
func (p *Project) SetRole(login string, role int) {
	defer p.lock()()
	p.setRole(login, role)
}

func (p *Project) setRole(login string, role int) {
	p.user(login)
	p.roles[login] = role
}

// SetVisibility takes "public", "internal" or "private".
func (p *Project) SetVisibility(visibility string) {
	defer p.lock()()
	p.visibility = visibility
}

// Hide takes away our access.
func (p *Project) Hide() {
	defer p.lock()()
	p.hidden = true
}

// ResolveOutdated turns on the setting by which a push resolves the threads whose lines it changes.
func (p *Project) ResolveOutdated() {
	defer p.lock()()
	p.resolvesOutdated = true
}

// Rename leaves a redirect behind.
func (p *Project) Rename(path string) {
	defer p.lock()()
	p.path, p.formerPaths = path, append(p.formerPaths, p.path)
}

// Commit puts a commit with exactly these files at the head of the default branch.
func (p *Project) Commit(files Files) (sha string) {
	defer p.lock()()
	p.main = p.commit(files, p.main)
	return p.main
}

func (p *Project) commit(files Files, parents ...string) string {
	sha := fmt.Sprintf("%08x%032d", p.newID(), 0)
	p.commits[sha] = commit{maps.Clone(files), parents}
	return sha
}

func (p *Project) resolve(ref string) (sha string, ok bool) {
	if ref == "" || ref == "HEAD" || ref == "main" {
		ref = p.main
	}
	_, ok = p.commits[ref]
	return ref, ok
}

func (p *Project) url(host string) string { return "http://" + host + p.Prefix + "/" + p.path }

func (p *Project) json(host string) object {
	return object{"id": p.id, "path_with_namespace": p.path, "web_url": p.url(host), "visibility": p.visibility, "default_branch": "main"}
}

func (p *Project) get(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, p.json(r.Host))
}

func (p *Project) getMember(w http.ResponseWriter, r *http.Request) {
	login := p.loginOf(r.PathValue("user"))
	if p.roles[login] == 0 {
		refuse(w, http.StatusNotFound, "404 Not found")
		return
	}
	member := p.user(login)
	member["access_level"] = p.roles[login]
	reply(w, http.StatusOK, member)
}

func (p *Project) getCommit(w http.ResponseWriter, r *http.Request) {
	if sha, ok := p.resolve(r.PathValue("ref")); ok {
		reply(w, http.StatusOK, object{"id": sha, "parent_ids": p.commits[sha].parents})
	} else {
		refuse(w, http.StatusNotFound, "404 Commit Not Found")
	}
}

func (p *Project) getFile(w http.ResponseWriter, r *http.Request) {
	sha, _ := p.resolve(r.FormValue("ref"))
	switch content, ok := p.commits[sha].files[r.PathValue("path")]; {
	case strings.Contains(r.PathValue("path"), "../"):
		refuse(w, http.StatusBadRequest, "file_path should be a valid file path")
	case !ok:
		refuse(w, http.StatusNotFound, "404 File Not Found")
	default:
		_, _ = io.WriteString(w, content) // the client may have gone
	}
}

func (p *Project) listTree(w http.ResponseWriter, r *http.Request) {
	sha, ok := p.resolve(r.FormValue("ref"))
	if !ok {
		refuse(w, http.StatusNotFound, "404 Tree Not Found")
		return
	}
	var entries []object
	folders := map[string]bool{".": true}
	for _, name := range slices.Sorted(maps.Keys(p.commits[sha].files)) {
		if folder := path.Dir(name); !folders[folder] {
			folders[folder], entries = true, append(entries, object{"type": "tree", "mode": "040000", "path": folder})
		}
		if r.FormValue("recursive") == "true" || path.Dir(name) == "." {
			entries = append(entries, object{"type": "blob", "mode": "100644", "path": name})
		}
	}
	replyPage(w, r, entries)
}

// getArchive leaves out the files that .gitattributes marks by their exact paths.
func (p *Project) getArchive(w http.ResponseWriter, r *http.Request) {
	sha, ok := p.resolve(r.FormValue("sha"))
	if !ok {
		refuse(w, http.StatusNotFound, "404 File Not Found")
		return
	}
	files, zipped := p.commits[sha].files, gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	// A write fails only if the client has gone.
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !slices.Contains(strings.Split(files[".gitattributes"], "\n"), name+" export-ignore") {
			_ = archive.WriteHeader(&tar.Header{Name: path.Base(p.path) + "-" + sha + "/" + name, Mode: 0o644, Size: int64(len(files[name]))})
			_, _ = io.WriteString(archive, files[name])
		}
	}
	_ = archive.Close()
	_ = zipped.Close()
}
