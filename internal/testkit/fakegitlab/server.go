// Package fakegitlab is a strict stand-in for the parts of GitLab's API that precedent
// uses. It refuses what GitLab refuses, runs quick actions, and keeps a record of what it was sent.
package fakegitlab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Login is the account that Token stands for.
const Login = "precedent-bot"

// Server is an http.Handler. Set its fields before it serves; its methods, and
// those of its projects, are safe at any time.
type Server struct {
	// Token is the one token that is accepted. A request with none can read a public project's code.
	Token string
	// Prefix is the sub-path that GitLab is installed under, such as "/gitlab".
	Prefix string
	// Old does not say that it collapsed a diff, as GitLab did not before 18.4.
	Old bool
	// CollapseAbove is the size of the largest patch that is sent, and MaxFiles that of the longest diff.
	CollapseAbove, MaxFiles int
	// Quota, if set, is how many requests a minute allows.
	Quota int
	// Before, if set, sees each request first. It fails the request by returning a status other than 0.
	Before func(*http.Request) (status int)

	mux *http.ServeMux

	mu       sync.Mutex
	projects []*Project
	users    []string // a user's id is the index plus one
	bots     map[string]bool
	requests []Request
	ran      []string
	spent    int
	lastID   int64
	skew     time.Duration
	latest   time.Time
}

// Request is a request that the server received.
type Request struct {
	Method, Path string
	Header       http.Header
}

// New returns a server with no projects.
func New(token string) *Server {
	s := &Server{
		Token: token, CollapseAbove: 20 << 10, MaxFiles: 1000,
		mux: http.NewServeMux(), users: []string{Login}, bots: map[string]bool{}, lastID: 3_000_000_000,
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "404 Not Found") })
	s.mux.HandleFunc("GET /api/v4/user", s.signedIn(func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, s.user(Login)) }))
	s.mux.HandleFunc("GET /api/v4/users/{user}", s.signedIn(s.getUser))
	s.mux.HandleFunc("GET /api/v4/users", s.findUsers)
	const pull = " /merge_requests/{iid}"
	for pattern, handle := range map[string]handler{
		"GET ":                             (*Project).get,
		"GET /repository/commits/{ref}":    (*Project).getCommit,
		"GET /repository/files/{path}/raw": (*Project).getFile,
		"GET /repository/tree":             (*Project).listTree,
		"GET /repository/archive.tar.gz":   (*Project).getArchive,
		"GET /merge_requests":              (*Project).listPulls,
		"GET" + pull:                       onPull((*pullState).get),
		"GET" + pull + "/diffs":            onPull((*pullState).listDiffs),
	} {
		s.mux.HandleFunc(s.route(pattern, handle))
	}
	for pattern, handle := range map[string]handler{
		"GET /members/all/{user}":                         (*Project).getMember,
		"GET" + pull + "/versions":                        onPull((*pullState).listVersions),
		"POST /statuses/{sha}":                            (*Project).setStatus,
		"GET" + pull + "/discussions":                     onPull((*pullState).listDiscussions),
		"POST" + pull + "/discussions":                    onPull((*pullState).createDiscussion),
		"POST" + pull + "/discussions/{discussion}/notes": onPull((*pullState).createReply),
		"GET" + pull + "/notes":                           onPull((*pullState).listNotes),
		"POST" + pull + "/notes":                          onPull((*pullState).createNote),
		"GET" + pull + "/notes/{note}":                    onNote((*pullState).getNote),
		"PUT" + pull + "/notes/{note}":                    onNote((*pullState).editNote),
		"GET" + pull + "/notes/{note}/award_emoji":        onNote((*pullState).listAwards),
	} {
		pattern, routed := s.route(pattern, handle)
		s.mux.HandleFunc(pattern, s.signedIn(routed))
	}
	return s
}

type (
	handler func(*Project, http.ResponseWriter, *http.Request)
	object  = map[string]any
)

// route takes a project by its id or by its whole path as one encoded segment.
func (s *Server) route(pattern string, handle handler) (string, http.HandlerFunc) {
	method, rest, _ := strings.Cut(pattern, " ")
	return method + " /api/v4/projects/{project}" + rest, func(w http.ResponseWriter, r *http.Request) {
		named := r.PathValue("project")
		is := func(path string) bool { return strings.EqualFold(path, named) }
		i := slices.IndexFunc(s.projects, func(p *Project) bool { return is(p.path) || named == fmt.Sprint(p.id) })
		moved := i < 0
		if moved {
			i = slices.IndexFunc(s.projects, func(p *Project) bool { return slices.ContainsFunc(p.formerPaths, is) })
		}
		switch {
		case i < 0 || s.projects[i].hidden || s.projects[i].visibility != "public" && r.Header.Get(tokenHeader) == "":
			refuse(w, http.StatusNotFound, "404 Project Not Found")
		case moved && method != http.MethodGet:
			refuse(w, http.StatusMethodNotAllowed, "Non GET methods are not allowed for moved projects")
		case moved:
			before, after, _ := strings.Cut(r.RequestURI, "/projects/")
			after = after[strings.IndexAny(after+"/", "/?"):]
			w.Header().Set("Location", fmt.Sprintf("%s/projects/%d%s", before, s.projects[i].id, after))
			w.WriteHeader(http.StatusMovedPermanently)
		default:
			handle(s.projects[i], w, r)
		}
	}
}

const tokenHeader = "Private-Token"

func (s *Server) signedIn(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(tokenHeader) == "" {
			refuse(w, http.StatusUnauthorized, "401 Unauthorized")
			return
		}
		next(w, r)
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	failure := 0
	if s.Before != nil {
		failure = s.Before(r)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, Request{r.Method, r.URL.Path, r.Header.Clone()})
	if s.spent++; s.Quota > 0 {
		w.Header().Set("RateLimit-Limit", fmt.Sprint(s.Quota))
		w.Header().Set("RateLimit-Remaining", fmt.Sprint(max(s.Quota-s.spent, 0)))
		w.Header().Set("RateLimit-Reset", fmt.Sprint(time.Now().Add(time.Minute).Unix()))
	}
	switch token := r.Header.Get(tokenHeader); {
	case failure != 0:
		refuse(w, failure, http.StatusText(failure))
	case s.Quota > 0 && s.spent > s.Quota:
		w.Header().Set("Retry-After", "30")
		http.Error(w, "Retry later", http.StatusTooManyRequests)
	case token != "" && token != s.Token:
		refuse(w, http.StatusUnauthorized, "401 Unauthorized")
	default:
		http.StripPrefix(s.Prefix, s.mux).ServeHTTP(w, r)
	}
}

// Requests returns those with that method, or any for "", whose paths contain part.
func (s *Server) Requests(method, part string) []Request {
	defer s.lock()()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return method != "" && r.Method != method || !strings.Contains(r.Path, part)
	})
}

// Ran returns the quick actions that the token's posts and edits have set off.
func (s *Server) Ran() []string {
	defer s.lock()()
	return slices.Clone(s.ran)
}

// Advance moves the server's clock, by which it dates what happens.
func (s *Server) Advance(by time.Duration) {
	defer s.lock()()
	s.skew, s.latest = s.skew+by, s.latest.Add(by)
}

// MakeBot makes an account a bot, whatever its name.
func (s *Server) MakeBot(login string) {
	defer s.lock()()
	s.bots[login] = true
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// now has GitLab's precision, and never gives one time twice.
func (s *Server) now() time.Time {
	now := time.Now().Add(s.skew).UTC().Truncate(time.Millisecond)
	if !now.After(s.latest) {
		now = s.latest.Add(time.Millisecond)
	}
	s.latest = now
	return now
}

func (s *Server) newID() int64 {
	s.lastID++
	return s.lastID
}

// user makes the account if it is new. Like GitLab, it leaves out whether that is a bot.
func (s *Server) user(login string) object {
	if !slices.Contains(s.users, login) {
		s.users = append(s.users, login)
	}
	return object{"id": slices.Index(s.users, login) + 1, "username": login, "state": "active"}
}

func (s *Server) loginOf(userID string) string {
	if n := number(userID); n > 0 && n <= len(s.users) {
		return s.users[n-1]
	}
	return ""
}

func (s *Server) getUser(w http.ResponseWriter, r *http.Request) {
	login := s.loginOf(r.PathValue("user"))
	if login == "" {
		refuse(w, http.StatusNotFound, "404 User Not Found")
		return
	}
	user := s.user(login)
	user["bot"] = s.bots[login]
	reply(w, http.StatusOK, user)
}

func (s *Server) findUsers(w http.ResponseWriter, r *http.Request) {
	var found []object
	for _, login := range s.users {
		if asked := r.FormValue("username"); asked == "" || strings.EqualFold(asked, login) {
			found = append(found, s.user(login))
		}
	}
	replyPage(w, r, found)
}

// replyPage gives no totals, as GitLab does not for a long list. It drops a nil item only after it has cut the page.
func replyPage(w http.ResponseWriter, r *http.Request, items []object) {
	query := r.URL.Query()
	page, size := cmp.Or(number(query.Get("page")), 1), min(cmp.Or(number(query.Get("per_page")), 20), 100)
	if page*size < len(items) {
		query.Set("page", fmt.Sprint(page+1))
		path, _, _ := strings.Cut(r.RequestURI, "?")
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, path, query.Encode()))
		w.Header().Set("X-Next-Page", fmt.Sprint(page+1))
	}
	shown := append([]object{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...)
	reply(w, http.StatusOK, slices.DeleteFunc(shown, func(item object) bool { return item == nil }))
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"message": message})
}

func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	ok := r.Header.Get("Content-Type") == "application/json" && json.NewDecoder(r.Body).Decode(into) == nil
	if !ok {
		refuse(w, http.StatusBadRequest, "400 Bad request")
	}
	return ok
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// orNull gives a zero value as GitLab does.
func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}
