// Package web is the web page: HTML made on the server, with its style and its
// one small script inside it. Its caller authenticates, and bounds the bodies.
//
// Users' text reaches a page only through html/template's escaping: nothing
// here converts it to template.HTML.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"strings"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/request"
	"precedent/internal/fault"
	"precedent/pipeline"
	"precedent/store"
)

var (
	//go:embed pages
	pages embed.FS
	//go:embed style.css
	style string
	//go:embed script.js
	script string
)

// Site serves the pages.
type Site struct {
	http.Handler
	pipeline  *pipeline.Pipeline
	store     *store.Store
	log       *slog.Logger
	templates *template.Template
	policy    string
	sent      sentForms
}

// New returns the site.
func New(p *pipeline.Pipeline, db *store.Store, log *slog.Logger) *Site {
	mux := http.NewServeMux()
	s := &Site{
		Handler: mux, pipeline: p, store: db, log: log,
		templates: template.Must(template.New("").Funcs(functions()).ParseFS(pages, "pages/*.html")),
		policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; connect-src 'self'; "+
			"form-action 'self'; base-uri 'none'; frame-ancestors 'none'", digest(style), digest(script)),
	}
	for pattern, handle := range map[string]func(*http.Request) (view, error){
		"GET /{$}":                    s.overview,
		"GET /login":                  func(*http.Request) (view, error) { return redirect("/"), nil },
		"POST /backfill":              s.backfill,
		"GET /reviews":                s.reviews,
		"GET /reviews/new":            s.newReview,
		"POST /reviews":               s.addReview,
		"GET /reviews/{id}":           s.review,
		"GET /findings":               s.findings,
		"GET /findings/{id}":          s.finding,
		"POST /findings/{id}/outcome": s.setOutcome,
		"POST /findings/{id}/forget":  s.forget,
		"GET /rules":                  s.rules,
		"POST /rules":                 s.addRule,
		"GET /rules/{id}":             s.rule,
		"POST /rules/{id}":            s.changeRule,
		"POST /learn":                 s.learn,
		"GET /code":                   s.code,
		"GET /insights":               s.insights,
		"GET /jobs":                   s.jobs,
		"POST /jobs/{id}/cancel":      changeJob(p.CancelJob),
		"POST /jobs/{id}/retry":       changeJob(p.RetryJob),
		"/":                           noPage,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, handle) })
	}
	return s
}

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// view is what a handler chooses to show.
type view struct {
	// page names the template, and location replaces it with a redirect.
	page, location string

	Title, Section string
	Data           any
	// Live has the script reload the page's [data-live] parts until it is unset.
	Live bool
	// Error is shown above the page, which keeps what the user typed.
	Error *fault.Error
	// ShowsError is set by a page that has its own place for it.
	ShowsError bool
}

func redirect(format string, args ...any) view { return view{location: fmt.Sprintf(format, args...)} }

func noPage(r *http.Request) (view, error) {
	return view{}, fault.New(fault.NotFound, "there is no page %.100q", r.URL.Path)
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request, handle func(*http.Request) (view, error)) {
	var (
		v   view
		err error
	)
	if r.Method == http.MethodPost {
		err = request.BodyError(r.ParseForm())
	}
	if err == nil {
		v, err = s.sent.once(r, handle)
	}
	switch {
	case err != nil:
		v.Error = envelope.Describe(err)
		status := envelope.Status(v.Error)
		if status >= http.StatusInternalServerError && r.Context().Err() == nil {
			s.log.Warn("request failed", "route", r.Pattern, "code", v.Error.Code)
		}
		if v.page == "" {
			v.page, v.Title, v.Section = "failure", http.StatusText(status), "failure"
		}
		s.show(w, status, v)
	case v.location != "":
		http.Redirect(w, r, v.location, http.StatusSeeOther)
	default:
		s.show(w, http.StatusOK, v)
	}
}

// show renders the whole page first, so that half of one is never sent.
func (s *Site) show(w http.ResponseWriter, status int, v view) {
	var page bytes.Buffer
	if err := s.templates.ExecuteTemplate(&page, v.page+".html", v); err != nil {
		s.log.Error("page not rendered", "page", v.page, "error", err)
		envelope.Fail(w, "", fault.New(fault.Internal, "the page could not be made; the server's log has the place"))
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", s.policy)
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // the browser has gone
}

// Login is the state of the form that asks for the token.
type Login struct {
	// Next is where to go afterwards.
	Next string
	// Closed says that the server has no token, and Wrong that one was just refused.
	Closed, Wrong bool
	// Kept says that Form, which is in base64, is posted to Next afterwards. Lost says that one could not be kept.
	Kept, Lost bool
	Form       string
}

// AskForToken shows the login form. It holds nothing of the installation.
func (s *Site) AskForToken(w http.ResponseWriter, login Login) {
	s.show(w, http.StatusUnauthorized, view{page: "login", Title: "Sign in", Data: login})
}

// field reads a text area, in which a browser ends every line with CRLF.
func field(r *http.Request, name string) string {
	return strings.ReplaceAll(r.PostForm.Get(name), "\r\n", "\n")
}
