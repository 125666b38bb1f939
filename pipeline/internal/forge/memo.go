package forge

import (
	"sync"
	"time"
)

const (
	memoLifetime = time.Hour
	maxMemos     = 10_000
)

// Memo keeps for an hour what a forge said of repos and people. Its zero value is ready.
// Whether someone may give a command must not come from here, as access can be taken away.
type Memo[T any] struct {
	mu      sync.Mutex
	answers map[string]memoed[T]
}

type memoed[T any] struct {
	value   T
	expires time.Time
}

// Ask returns a recent answer, or else asks. It keeps no failure.
func (m *Memo[T]) Ask(key string, ask func() (T, error)) (T, error) {
	if value, ok := m.Known(key); ok {
		return value, nil
	}
	value, err := ask()
	if err == nil {
		m.Note(key, value)
	}
	return value, err
}

// Known returns a recent answer, if there is one.
func (m *Memo[T]) Known(key string) (value T, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.answers[key].value, time.Now().Before(m.answers[key].expires)
}

// Note keeps an answer.
func (m *Memo[T]) Note(key string, value T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil || len(m.answers) >= maxMemos {
		m.answers = map[string]memoed[T]{}
	}
	m.answers[key] = memoed[T]{value, time.Now().Add(memoLifetime)}
}
