package fakegithub

import (
	"net/http"
	"strconv"
	"time"
)

// The resources, each of which has a quota of its own.
const (
	REST    = "core"
	GraphQL = "graphql"
)

// Spent returns how much of a resource has been used.
func (s *Server) Spent(resource string) int {
	defer s.lock()()
	return s.spent[resource]
}

// SetSpent stands for the start of a new hour, or for another user of the token.
func (s *Server) SetSpent(resource string, n int) {
	defer s.lock()()
	s.spent[resource] = n
}

// charge takes a request's cost from the quota, and reports whether any was left.
func (s *Server) charge(w http.ResponseWriter, resource string, cost int) bool {
	allowed := s.Quota == 0 || s.spent[resource] < s.Quota
	if allowed {
		s.spent[resource] += cost
	}
	if s.Quota > 0 {
		w.Header().Set("X-RateLimit-Resource", resource)
		w.Header().Set("X-RateLimit-Limit", strconv.Itoa(s.Quota))
		w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(max(s.Quota-s.spent[resource], 0)))
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(now().Add(time.Hour).Unix(), 10))
	}
	return allowed
}
