// Package fakegithub is a strict stand-in for the parts of GitHub's API that
// precedent uses. It refuses what GitHub refuses, fails on request, and keeps
// a record of what it was sent.
package fakegithub

import (
	"bytes"
	"cmp"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Server is an http.Handler. Set its fields before it serves; its methods, and
// those of its repos, are safe at any time.
type Server struct {
	// Login is the account of every caller. One that ends in "[bot]" is an
	// App's or a workflow's, and may not read /user.
	Login string
	// RequireToken, if set, is the one token that is accepted.
	RequireToken string
	// AppKey, if set, admits only the App with that key, and its installation's tokens.
	AppKey *rsa.PublicKey
	// Enterprise serves under /api/v3 and /api/graphql, and not at the root.
	Enterprise bool
	// DownloadURL, if set, is where archives are redirected to in place of this server.
	DownloadURL string
	// Quota, if set, is how many REST requests, and how many GraphQL points, an hour allows.
	Quota int
	// SlowAbove, if set, makes a list time out when a page would have more items than this.
	SlowAbove int
	// HeavyAbove, if set, is how many threads one GraphQL query can resolve.
	HeavyAbove int
	// Chaos, if set, may give any request a fault. It is called under the server's lock.
	Chaos func(*http.Request) *Fault

	mux *http.ServeMux

	mu                 sync.Mutex
	repos              map[string]*Repo
	faults             []*Fault
	requests           []Request
	tokens             map[string]bool
	spent              map[string]int // of the quota, by resource
	lastID, lastRepoID int64
}

// Fault spoils the requests that it matches.
type Fault struct {
	Method string // "" for any
	Path   string // the end of the path; "" for any
	Skip   int    // matches to let through first
	Times  int    // 0 for once; Always for every time

	// Stored does the request's work before it fails.
	Stored bool
	// Late does the request's work only after this many later requests.
	Late int
	// After, with Late, also keeps the work undone until this much time has passed.
	After time.Duration
	// Delay holds the answer back. With no Status or Drop, that is all.
	Delay time.Duration
	// Drop closes the connection with no answer.
	Drop    bool
	Status  int
	Header  http.Header
	Message string

	pending *http.Request
	due     time.Time
}

// Always is the Times of a fault that never ends.
const Always = -1

// Request is a request that the server received.
type Request struct {
	Method, Path, Query string
	Authorization       string
	Body                string
	Status              int // 0 if the connection was dropped
	At                  time.Time
}

// New returns a server with no repos, whose callers are "precedent-bot".
func New() *Server {
	s := &Server{Login: "precedent-bot", repos: map[string]*Repo{}, tokens: map[string]bool{}, spent: map[string]int{}, lastID: 5_000_000_000, mux: http.NewServeMux()}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "Not Found") })
	s.mux.HandleFunc("GET /user", s.getUser)
	s.mux.HandleFunc("GET /app", s.getApp)
	s.mux.HandleFunc("POST /app/installations/{id}/access_tokens", s.createToken)
	s.mux.HandleFunc("POST /graphql", s.graphQL)
	s.route("GET /download", "/{sha}", (*Repo).download)
	for pattern, handler := range map[string]func(*Repo, http.ResponseWriter, *http.Request){
		"GET ":                                  (*Repo).getRepo,
		"GET /git/trees/{sha}":                  (*Repo).getTree,
		"GET /installation":                     (*Repo).getInstallation,
		"GET /collaborators/{login}/permission": (*Repo).getPermission,
		"GET /commits/{ref...}":                 (*Repo).getCommit,
		"GET /contents/{path...}":               (*Repo).getContents,
		"GET /tarball/{sha}":                    (*Repo).getTarball,
		"GET /pulls":                            (*Repo).listPulls,
		"GET /pulls/comments":                   (*Repo).listComments,
		"GET /pulls/{pr}":                       (*Repo).getPull,
		"GET /pulls/{pr}/{part}":                (*Repo).getPullPart,
		"POST /pulls/{pr}/reviews":              (*Repo).createReview,
		"POST /pulls/{pr}/comments":             (*Repo).createReply,
		"POST /statuses/{sha}":                  (*Repo).createStatus,
		"GET /issues/{pr}/comments":             (*Repo).listIssueComments,
		"POST /issues/{pr}/comments":            (*Repo).createIssueComment,
		"PATCH /issues/comments/{id}":           (*Repo).editIssueComment,
	} {
		method, path, _ := strings.Cut(pattern, " ")
		s.route(method+" /repos", path, handler)
	}
	return s
}

func (s *Server) route(before, after string, handler func(*Repo, http.ResponseWriter, *http.Request)) {
	s.mux.HandleFunc(before+"/{owner}/{name}"+after, func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("owner") + "/" + r.PathValue("name")
		switch repo := s.repos[strings.ToLower(name)]; {
		case repo == nil:
			refuse(w, http.StatusNotFound, "Not Found")
		case strings.EqualFold(name, repo.name):
			handler(repo, w, r)
		case r.Method == http.MethodGet:
			http.Redirect(w, r, strings.Replace(r.RequestURI, name, repo.name, 1), http.StatusMovedPermanently)
		default:
			http.Redirect(w, r, strings.Replace(r.RequestURI, name, repo.name, 1), http.StatusTemporaryRedirect)
		}
	})
}

// Fail adds a fault. The first that matches a request is used.
func (s *Server) Fail(fault Fault) {
	defer s.lock()()
	fault.Times = cmp.Or(fault.Times, 1)
	s.faults = append(s.faults, &fault)
}

// Requests returns those received with the method ("" for any) and a path that ends as given.
func (s *Server) Requests(method, path string) []Request {
	defer s.lock()()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return !matches(method, path, r.Method, r.Path) })
}

func matches(wantMethod, wantPath, method, path string) bool {
	return (wantMethod == "" || wantMethod == method) && strings.HasSuffix(path, wantPath)
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	answer, fault := s.answer(r, body)
	select {
	case <-time.After(fault.Delay):
	case <-r.Context().Done():
	}
	if fault.Drop {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

func (s *Server) answer(r *http.Request, body []byte) (*httptest.ResponseRecorder, Fault) {
	defer s.lock()()
	s.finishLateWork()
	record := Request{
		Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery,
		Authorization: r.Header.Get("Authorization"), Body: string(body), At: time.Now(),
	}
	fault := s.faultFor(r)
	answer := httptest.NewRecorder()
	if fault.Stored || fault.Status == 0 && !fault.Drop {
		s.serve(answer, r)
	}
	if fault.Status != 0 {
		answer = httptest.NewRecorder()
		maps.Copy(answer.Header(), fault.Header)
		refuse(answer, fault.Status, cmp.Or(fault.Message, http.StatusText(fault.Status)))
	}
	if !fault.Drop {
		record.Status = answer.Code
	}
	s.requests = append(s.requests, record)
	return answer, fault
}

func (s *Server) faultFor(r *http.Request) Fault {
	for _, fault := range s.faults {
		if fault.Times == 0 || !matches(fault.Method, fault.Path, r.Method, r.URL.Path) {
			continue
		}
		if fault.Skip > 0 {
			fault.Skip--
			continue
		}
		fault.Times--
		if fault.Late > 0 {
			fault.pending, fault.due = r.Clone(r.Context()), time.Now().Add(fault.After)
		}
		return *fault
	}
	if s.Chaos != nil {
		if fault := s.Chaos(r); fault != nil {
			return *fault
		}
	}
	return Fault{}
}

func (s *Server) finishLateWork() {
	for _, fault := range s.faults {
		if fault.pending == nil {
			continue
		}
		if fault.Late--; fault.Late < 0 && !time.Now().Before(fault.due) {
			s.serve(httptest.NewRecorder(), fault.pending)
			fault.pending = nil
		}
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !s.admits(r):
			refuse(w, http.StatusUnauthorized, "Bad credentials")
		case r.URL.Path != "/graphql" && !s.charge(w, REST, 1):
			refuse(w, http.StatusForbidden, "API rate limit exceeded")
		default:
			s.mux.ServeHTTP(w, r)
		}
	})
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, "/download/"):
		handler = s.mux
	case s.Enterprise && path == "/api/graphql":
		handler = http.StripPrefix("/api", handler)
	case s.Enterprise && path != "/api/v3/graphql":
		handler = http.StripPrefix("/api/v3", handler)
	case s.Enterprise || strings.HasPrefix(path, "/api/"):
		handler = http.NotFoundHandler()
	}
	handler.ServeHTTP(w, r)
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, message string, details ...any) {
	reply(w, status, object{"message": message, "errors": details})
}

// replyPage sends the page that the request asks for, with GitHub's sizes and Link header.
func replyPage[T any](s *Server, w http.ResponseWriter, r *http.Request, items []T, show func(T) any) {
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	page, _ := strconv.Atoi(query.Get("page"))
	size, page = min(cmp.Or(max(size, 0), 30), 100), max(page, 1)
	if s.SlowAbove > 0 && min(size, len(items)-(page-1)*size) > s.SlowAbove {
		refuse(w, http.StatusBadGateway, "Server Error")
		return
	}
	if page*size < len(items) {
		query.Set("page", strconv.Itoa(page+1))
		path, _, _ := strings.Cut(r.RequestURI, "?")
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, path, query.Encode()))
	}
	shown := []any{}
	for _, item := range items[min((page-1)*size, len(items)):min(page*size, len(items))] {
		shown = append(shown, show(item))
	}
	reply(w, http.StatusOK, shown)
}

// decode reads a request's body, and refuses a field that GitHub does not know.
func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err != nil {
		refuse(w, http.StatusBadRequest, "Problems parsing JSON")
	}
	return err == nil
}

// now has GitHub's resolution.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
