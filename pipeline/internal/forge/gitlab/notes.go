package gitlab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// note is a comment, or a line of GitLab's own about what happened.
type note struct {
	ID                     int64
	Type, Body             string
	Author                 user
	System                 bool
	Internal, Confidential bool
	CreatedAt              time.Time `json:"created_at"`
	UpdatedAt              time.Time `json:"updated_at"`

	Resolved   bool
	ResolvedBy user      `json:"resolved_by"`
	ResolvedAt time.Time `json:"resolved_at"`

	Position    position
	Suggestions []struct {
		Applied  bool
		Replaces string `json:"from_content"`
	}

	// odd is set if a field held the wrong kind of value.
	odd bool
}

// UnmarshalJSON keeps one odd note from spoiling every reading of its merge request.
func (n *note) UnmarshalJSON(raw []byte) error {
	type plain note
	err := json.Unmarshal(raw, (*plain)(n))
	if _, n.odd = errors.AsType[*json.UnmarshalTypeError](err); n.odd {
		return nil
	}
	return err
}

const diffNote = "DiffNote"

// public reports whether a person wrote the note for all who can see the merge request.
// What an internal note says must not come back in a comment of ours, which they all can read.
func (n note) public() bool { return !n.System && !n.Internal && !n.Confidential }

func (n note) own(p project, pr int) forge.OwnComment {
	return forge.OwnComment{ID: id(n.ID), URL: p.noteURL(pr, n.ID), Author: scrub.Valid(n.Author.Username), Body: n.Body}
}

// thread is a discussion on the diff.
type thread struct {
	discussion string
	// notes are people's, and there is at least one.
	notes []note
	// outdating is GitLab's note that a push changed the line, if one did.
	outdating *note
}

func (t thread) first() note { return t.notes[0] }

func (t thread) id() string { return id(t.first().ID) }

func (t thread) applied() bool {
	for _, n := range t.notes {
		for _, suggestion := range n.Suggestions {
			if suggestion.Applied {
				return true
			}
		}
	}
	return false
}

// threads lists a merge request's threads on the diff, by ascending id.
func (c *Client) threads(ctx context.Context, name string, pr int) (threads []thread, err error) {
	type discussion struct {
		ID    string
		Notes []note
	}
	listed, err := everyPage(ctx, c, "the threads of "+pullName(name, pr), get[[]discussion](c, pullRoute(name, pr)+"/discussions", fullPages))
	if err != nil {
		return nil, err
	}
	for _, d := range listed {
		t := thread{discussion: d.ID}
		for _, n := range d.Notes {
			if n.public() {
				t.notes = append(t.notes, n)
			} else if n.System && strings.HasPrefix(n.Body, "changed this ") {
				t.outdating = &n
			}
		}
		if len(t.notes) > 0 && t.first().Type == diffNote && (d.Notes[0].System || d.Notes[0].public()) {
			threads = append(threads, t)
		}
	}
	slices.SortFunc(threads, func(a, b thread) int { return cmp.Compare(a.first().ID, b.first().ID) })
	return slices.CompactFunc(threads, func(a, b thread) bool { return a.discussion == b.discussion }), nil
}
