package fakegithub

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"
)

func (s *Server) admits(r *http.Request) bool {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch path := r.URL.Path; {
	case path == "/app" || strings.HasPrefix(path, "/app/") || strings.HasSuffix(path, "/installation"):
		return s.AppKey != nil && signedBy(s.AppKey, credential)
	case s.AppKey != nil:
		return s.tokens[credential]
	}
	return s.RequireToken == "" || credential == s.RequireToken
}

// signedBy checks the signature of an RS256 JSON Web Token.
func signedBy(key *rsa.PublicKey, token string) bool {
	dot := strings.LastIndex(token, ".")
	signature, err := base64.RawURLEncoding.DecodeString(token[dot+1:])
	sum := sha256.Sum256([]byte(token[:max(dot, 0)]))
	return err == nil && rsa.VerifyPKCS1v15(key, crypto.SHA256, sum[:], signature) == nil
}

// RevokeTokens ends every installation token given out so far.
func (s *Server) RevokeTokens() {
	defer s.lock()()
	clear(s.tokens)
}

func (s *Server) createToken(w http.ResponseWriter, _ *http.Request) {
	token := rand.Text()
	s.tokens[token] = true
	reply(w, http.StatusCreated, object{"token": token, "expires_at": now().Add(time.Hour)})
}

func (s *Server) getApp(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, object{"slug": strings.TrimSuffix(s.Login, "[bot]")})
}

func (s *Server) getUser(w http.ResponseWriter, _ *http.Request) {
	if isBot(s.Login) {
		refuse(w, http.StatusForbidden, "Resource not accessible by integration")
		return
	}
	reply(w, http.StatusOK, user(s.Login))
}

func (r *Repo) getInstallation(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, object{"id": 1})
}

// SetRole gives someone a role: read, triage, write, maintain or admin.
// Anyone else may read the repo. "maintainer" begins as an admin.
func (r *Repo) SetRole(login, role string) {
	defer r.server.lock()()
	r.roles[login] = role
}

// Conceal makes someone's membership private, so that their association is NONE whatever their role.
func (r *Repo) Conceal(login string) {
	defer r.server.lock()()
	r.concealed = append(r.concealed, login)
}

func (r *Repo) getPermission(w http.ResponseWriter, req *http.Request) {
	role := cmp.Or(r.roles[req.PathValue("login")], "read")
	legacy := map[string]string{"triage": "read", "maintain": "write"}
	reply(w, http.StatusOK, object{"permission": cmp.Or(legacy[role], role), "role_name": role})
}

func (r *Repo) association(login string) string {
	if r.roles[login] != "" && !slices.Contains(r.concealed, login) {
		return "MEMBER"
	}
	return "NONE"
}

func isBot(login string) bool { return strings.HasSuffix(login, "[bot]") }

func user(login string) object {
	if isBot(login) {
		return object{"login": login, "type": "Bot"}
	}
	return object{"login": login, "type": "User"}
}
