package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"precedent/scripts/internal/workload"
)

const (
	latency = 200 * time.Millisecond
	pause   = time.Second
)

// provider answers as the dense model does, after the latency, and keeps its own books.
type provider struct {
	vector func(text string) string
	// limitAt, unless 0, is the request from which all are refused for a pause.
	limitAt int

	mu               sync.Mutex
	requests, tokens int
	answered         map[string]bool
	paidTwice        int
	inFlight, most   int

	limitedFrom, resumed time.Time
	refused              int
	// pressed counts the refused requests that cannot have been on their way at the first refusal.
	pressed int
	// restart counts those that came after the pause, before any could be answered.
	restart int
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	due := time.Now().Add(latency)
	var request struct {
		Input  []string
		Format string `json:"encoding_format"`
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Format != "base64" {
		http.Error(w, "not a request for embeddings in base64", http.StatusBadRequest)
		return
	}
	if !p.admit(request.Input) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, `{"error": {"message": "Rate limit reached"}}`, http.StatusTooManyRequests)
		return
	}
	items, tokens := make([]string, len(request.Input)), 0
	for i, text := range request.Input {
		items[i], tokens = `{"index":`+strconv.Itoa(i)+`,"embedding":"`+p.vector(text)+`"}`, tokens+workload.Tokens(text)
	}
	time.Sleep(time.Until(due))
	p.mu.Lock()
	p.inFlight--
	p.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	// If this fails the client has gone, and says so itself.
	_, _ = fmt.Fprintf(w, `{"data":[%s],"usage":{"prompt_tokens":%d}}`, strings.Join(items, ","), tokens)
}

// admit bills a request, unless it falls in the pause.
func (p *provider) admit(texts []string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.requests++; p.requests == p.limitAt {
		p.limitedFrom = now
	}
	if !p.limitedFrom.IsZero() {
		if since := now.Sub(p.limitedFrom); since < pause {
			if p.refused++; since > latency {
				p.pressed++
			}
			return false
		}
		if p.resumed.IsZero() {
			p.resumed = now
		}
		if now.Sub(p.resumed) < latency {
			p.restart++
		}
	}
	p.inFlight++
	p.most = max(p.most, p.inFlight)
	for _, text := range texts {
		if p.tokens += workload.Tokens(text); p.answered[text] {
			p.paidTwice++
		}
		p.answered[text] = true
	}
	return true
}

// vector keeps what it has worked out, as a hosted model takes none of this machine's time.
func (b *bench) vector(text string) string {
	known, ok := b.vectors.Load(text)
	if !ok {
		known, _ = b.vectors.LoadOrStore(text, b.dense.Base64(text))
	}
	return known.(string)
}
