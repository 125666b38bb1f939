package fakegithub

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Repo is a repository whose default branch is "main".
type Repo struct {
	// Private may be set before the repo is first asked for.
	Private bool

	server *Server
	id     int64
	name   string

	head          string
	commits       map[string]map[string]string
	roles         map[string]string
	concealed     []string
	pulls         map[int]*Pull
	comments      []*Comment // by ascending id
	reviews       []Review
	issueComments []*IssueComment
	statuses      []Status
}

// Repo returns the repo "owner/name", and creates it if it is new.
func (s *Server) Repo(name string) *Repo {
	defer s.lock()()
	key := strings.ToLower(name)
	if s.repos[key] == nil || !strings.EqualFold(s.repos[key].name, name) {
		s.lastRepoID++
		s.repos[key] = &Repo{
			server: s, id: s.lastRepoID, name: name,
			commits: map[string]map[string]string{}, roles: map[string]string{"maintainer": "admin"}, pulls: map[int]*Pull{},
		}
	}
	return s.repos[key]
}

// Rename moves the repo, and returns the delivery that says so. Its old name
// redirects to the new one until another repo takes it.
func (r *Repo) Rename(name string) Delivery {
	defer r.server.lock()()
	owner, base, _ := strings.Cut(r.name, "/")
	r.name, r.server.repos[strings.ToLower(name)] = name, r
	if strings.HasPrefix(strings.ToLower(name), strings.ToLower(owner)+"/") {
		return r.delivery("repository", object{"action": "renamed", "changes": object{"repository": object{"name": object{"from": base}}}})
	}
	return r.delivery("repository", object{"action": "transferred", "changes": object{"owner": object{"from": object{"organization": user(owner)}}}})
}

func (r *Repo) show() object {
	return object{"id": r.id, "full_name": r.name, "private": r.Private, "default_branch": "main"}
}

func (r *Repo) getRepo(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, r.show()) }

func (r *Repo) webURL() string { return "https://github.example/" + r.name }

// SetCommit stores a commit's files by path, and moves the default branch to it.
func (r *Repo) SetCommit(sha string, files map[string]string) {
	defer r.server.lock()()
	r.head, r.commits[sha] = sha, maps.Clone(files)
}

func (r *Repo) resolve(ref string) string {
	if ref == "" || ref == "HEAD" || ref == "main" {
		return r.head
	}
	return ref
}

func (r *Repo) getCommit(w http.ResponseWriter, req *http.Request) {
	sha := r.resolve(req.PathValue("ref"))
	switch _, ok := r.commits[sha]; {
	case r.head == "":
		refuse(w, http.StatusConflict, "Git Repository is empty.")
	case !ok:
		refuse(w, http.StatusUnprocessableEntity, "No commit found for SHA: "+sha)
	case strings.HasSuffix(req.Header.Get("Accept"), ".sha"):
		_, _ = io.WriteString(w, sha)
	default:
		reply(w, http.StatusOK, object{"sha": sha})
	}
}

func (r *Repo) getContents(w http.ResponseWriter, req *http.Request) {
	files, path := r.commits[r.resolve(req.URL.Query().Get("ref"))], req.PathValue("path")
	switch content, ok := files[path]; {
	case len(content) > 1<<20:
		reply(w, http.StatusOK, object{"type": "file", "encoding": "none", "content": ""})
	case ok:
		reply(w, http.StatusOK, object{"type": "file", "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content))})
	case slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(other string) bool { return strings.HasPrefix(other, path+"/") }):
		reply(w, http.StatusOK, []object{})
	default:
		refuse(w, http.StatusNotFound, "Not Found")
	}
}

func (r *Repo) getTree(w http.ResponseWriter, req *http.Request) {
	files, ok := r.commits[req.PathValue("sha")]
	if !ok {
		refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	entries := []object{}
	for path, content := range files {
		if req.URL.Query().Has("recursive") || !strings.Contains(path, "/") {
			entries = append(entries, object{"path": path, "type": "blob", "mode": "100644", "size": len(content)})
		}
	}
	reply(w, http.StatusOK, object{"tree": entries, "truncated": false})
}

// exported reports whether a path goes into an archive. Of .gitattributes, it
// knows lines such as "/tests export-ignore".
func exported(files map[string]string, path string) bool {
	for line := range strings.Lines(files[".gitattributes"]) {
		if top, ok := strings.CutSuffix(strings.TrimSpace(line), " export-ignore"); ok && strings.HasPrefix("/"+path+"/", top+"/") {
			return false
		}
	}
	return true
}

func (r *Repo) getTarball(w http.ResponseWriter, req *http.Request) {
	host := cmp.Or(r.server.DownloadURL, "http://"+req.Host)
	http.Redirect(w, req, host+"/download/"+r.name+"/"+r.resolve(req.PathValue("sha")), http.StatusFound)
}

func (r *Repo) download(w http.ResponseWriter, req *http.Request) {
	sha := req.PathValue("sha")
	files, ok := r.commits[sha]
	if !ok {
		refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	// These write to memory, which cannot fail.
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	top := strings.ReplaceAll(r.name, "/", "-") + "-" + sha[:min(len(sha), 7)] + "/"
	_ = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, Name: "pax_global_header", PAXRecords: map[string]string{"comment": sha}})
	_ = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: top, Mode: 0o775})
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if !exported(files, path) {
			continue
		}
		_ = archive.WriteHeader(&tar.Header{Name: top + path, Mode: 0o664, Size: int64(len(files[path]))})
		_, _ = io.WriteString(archive, files[path])
	}
	_ = archive.Close()
	_ = zipped.Close()
}
