package server

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestARequestWhoseTurnDoesNotComeGets429(t *testing.T) {
	t.Parallel()
	var limited http.Handler
	second := httptest.NewRecorder()
	limited = inTurn(1, 50*time.Millisecond, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			limited.ServeHTTP(second, httptest.NewRequest("GET", "/", nil))
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	limited.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/slow", nil))
	third := httptest.NewRecorder()
	limited.ServeHTTP(third, httptest.NewRequest("GET", "/", nil))
	if second.Code != http.StatusTooManyRequests || second.Header().Get("Retry-After") == "" || third.Code != http.StatusNoContent {
		t.Errorf("got %d with %v while the slot was taken, and %d afterwards", second.Code, second.Header(), third.Code)
	}
}
