package web

import (
	"context"
	"crypto/sha256"
	"net/http"
	"sync"
	"time"
)

const (
	// onceField holds a random value, which differs each time that a form is shown.
	onceField = "once"
	// onceFor is how long a repeat of a form is known as one.
	onceFor = 10 * time.Minute
)

// sentForms makes a form that is sent twice act once. The script stops most repeats, and this
// stops those that reach the same server without it.
type sentForms struct{ answers sync.Map }

// once gives a repeat the answer of the first request, and waits for that if need be. A failure is not kept.
func (s *sentForms) once(r *http.Request, handle func(*http.Request) (view, error)) (view, error) {
	if !r.PostForm.Has(onceField) {
		return handle(r)
	}
	key := sha256.Sum256([]byte(r.URL.RequestURI() + "\n" + r.PostForm.Encode()))
	answer, repeat := s.answers.LoadOrStore(key, sync.OnceValues(func() (view, error) {
		// A browser hangs up on the first request as it sends the second.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), onceFor)
		defer cancel()
		return handle(r.WithContext(ctx))
	}))
	v, err := answer.(func() (view, error))()
	switch {
	case repeat:
	case err != nil:
		s.answers.Delete(key)
	default:
		time.AfterFunc(onceFor, func() { s.answers.Delete(key) })
	}
	return v, err
}
