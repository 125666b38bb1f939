package server

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/request"
	"precedent/cmd/precedent/internal/web"
	"precedent/internal/fault"
)

const (
	cookieName    = "precedent_session"
	formType      = "application/x-www-form-urlencoded"
	sessionLength = 7 * 24 * time.Hour
	maxLoginBytes = 64 << 10
	// maxKeptBytes is the largest form that is kept through a login. Anyone may send
	// that much, so only a few are held at once. A plain login never waits behind them.
	maxKeptBytes = 8 << 20
	formsAtOnce  = 4
)

// gate admits those who know the token.
//
// A session is its end, signed with the token. So it reveals no token, every
// server that has the token honours it, and a new token ends all sessions.
type gate struct {
	token string
	site  *web.Site
	forms turns
}

// sign returns the HMAC-SHA256 of a message, in hex.
func sign(key string, message []byte) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(message)
	return hex.EncodeToString(mac.Sum(nil))
}

// equal compares digests, so that its time gives away not even a length.
func equal(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}

func (g *gate) session(end int64) string {
	text := strconv.FormatInt(end, 10)
	return text + "." + sign(g.token, []byte("precedent session until "+text))
}

func (g *gate) isToken(text string) bool {
	return g.token != "" && equal(strings.TrimSpace(text), g.token)
}

func (g *gate) isSession(value string) bool {
	text, _, _ := strings.Cut(value, ".")
	end, err := strconv.ParseInt(text, 10, 64)
	return g.token != "" && err == nil && time.Now().Unix() < end && equal(value, g.session(end))
}

func (g *gate) admits(r *http.Request) bool {
	// Any other scheme is a proxy's own login, and leaves the cookie to decide.
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && g.isToken(token) {
		return true
	}
	cookie, err := r.Cookie(cookieName)
	return err == nil && g.isSession(cookie.Value)
}

// guard passes on the requests that it admits, with their limits.
func (g *gate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.admits(r) {
			g.refuse(w, r)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(requestLimit)) // or else the shorter one holds
		ctx, cancel := context.WithTimeout(r.Context(), requestLimit)
		defer cancel()
		http.MaxBytesHandler(next, maxBodyBytes).ServeHTTP(w, r.WithContext(ctx))
	})
}

func wantsPage(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/html") && !strings.HasPrefix(r.URL.Path, "/v1")
}

func (g *gate) refuse(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="precedent"`)
	switch {
	case wantsPage(r) || r.URL.Path == "/login":
		login := web.Login{Closed: g.token == "", Next: r.URL.RequestURI()}
		if r.Method != http.MethodGet {
			if !g.forms.take(w, r, lookupWait) {
				return
			}
			defer g.forms.release()
			keepForm(&login, r)
		}
		g.site.AskForToken(w, login)
	case g.token == "":
		envelope.Fail(w, "", fault.New(fault.Unauthorized, "this server has no API token, so it admits nobody").
			WithHint("set PRECEDENT_API_TOKEN, and start it again"))
	default:
		envelope.Fail(w, "", fault.New(fault.Unauthorized, "the API token is missing or wrong").
			WithHint("send PRECEDENT_API_TOKEN as a bearer token in the Authorization header"))
	}
}

// keepForm puts a form that came after its session's end into the login form, which sends it
// back with the token. So the server holds nothing for a caller who may never sign in.
func keepForm(login *web.Login, r *http.Request) {
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != formType || login.Closed {
		login.Next = ""
		return
	}
	form, err := io.ReadAll(io.LimitReader(r.Body, maxKeptBytes+1))
	if err != nil || len(form) > maxKeptBytes {
		login.Next, login.Lost = "", true
		return
	}
	login.Kept, login.Form = true, base64.RawURLEncoding.EncodeToString(form)
}

func (g *gate) login(w http.ResponseWriter, r *http.Request) {
	limit, hasForm := maxLoginBytes, r.URL.Query().Has("kept")
	if hasForm {
		if !g.forms.take(w, r, lookupWait) {
			return
		}
		defer g.forms.release()
		limit += base64.RawURLEncoding.EncodedLen(maxKeptBytes)
	}
	r.Body = http.MaxBytesReader(w, r.Body, int64(limit))
	if err := r.ParseForm(); err != nil {
		envelope.Fail(w, "login", request.BodyError(err))
		return
	}
	login := web.Login{Next: localPath(r.PostForm.Get("next")), Kept: hasForm, Form: r.PostForm.Get("form")}
	if !g.isToken(r.PostForm.Get("token")) {
		login.Closed, login.Wrong = g.token == "", true
		g.site.AskForToken(w, login)
		return
	}
	setCookie(w, r, g.session(time.Now().Add(sessionLength).Unix()), int(sessionLength.Seconds()))
	if !login.Kept {
		http.Redirect(w, r, login.Next, http.StatusSeeOther)
		return
	}
	kept, err := http.NewRequestWithContext(r.Context(), http.MethodPost, login.Next, base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(login.Form)))
	if err != nil {
		envelope.Fail(w, "login", request.BodyError(err))
		return
	}
	kept.Header.Set("Content-Type", formType)
	kept.Header.Set("Authorization", "Bearer "+g.token)
	g.guard(g.site).ServeHTTP(w, kept)
}

func (g *gate) logout(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, "", -1)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		// TLS ends at a proxy. The browser's Origin tells, even if the proxy does not.
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://") || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// localPath returns target if it is a place on this server, and else the front page.
func localPath(target string) string {
	u, err := url.Parse(target)
	// A browser reads a backslash as a slash, and two slashes as another host.
	if err != nil || u.Host != "" || !strings.HasPrefix(u.Path, "/") || strings.HasPrefix(u.Path, "//") || strings.Contains(u.Path, `\`) {
		return "/"
	}
	return u.RequestURI()
}
