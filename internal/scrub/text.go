// Package scrub removes credentials from text where it enters precedent.
//
// Scrubbed text has a type of its own, Text, and the store and the provider
// clients take nothing else, so a plain string cannot reach them by mistake.
// The compiler does not check UnmarshalJSON and Scan, which trust their input.
package scrub

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Text is valid UTF-8 with no NUL and no credential. The zero value is empty.
type Text struct{ s string }

// constant is unexported so that only a string constant converts to it.
type constant string

// Const returns words written in precedent's own source.
func Const(s constant) Text { return Text{string(s)} }

// Sprintf formats like fmt.Sprintf. Every argument but a Text, a number or a
// bool is scrubbed first.
func Sprintf(format constant, args ...any) Text {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case Text:
			safe[i] = arg.s
		case int, int64, float64, bool:
			safe[i] = arg
		default:
			safe[i] = Clean(fmt.Sprint(arg)).s
		}
	}
	return Text{fmt.Sprintf(string(format), safe...)}
}

// Join concatenates parts with sep between them.
func Join(parts []Text, sep constant) Text {
	raw := make([]string, len(parts))
	for i, part := range parts {
		raw[i] = part.s
	}
	return Text{strings.Join(raw, string(sep))}
}

func (t Text) String() string { return t.s }

// Len is the length in bytes.
func (t Text) Len() int { return len(t.s) }

// IsZero reports whether t is empty.
func (t Text) IsZero() bool { return t.s == "" }

// Equal reports whether t and other hold the same bytes.
func (t Text) Equal(other Text) bool { return t == other }

// Lines splits t at each "\n". Empty text has no lines.
func (t Text) Lines() []Text {
	if t.s == "" {
		return nil
	}
	lines := make([]Text, 0, strings.Count(t.s, "\n")+1)
	for line := range strings.SplitSeq(t.s, "\n") {
		lines = append(lines, Text{line})
	}
	return lines
}

// Slice returns bytes [from, to), with each end moved back to the start of a
// character.
func (t Text) Slice(from, to int) Text { return Text{t.s[t.boundary(from):t.boundary(to)]} }

// Truncate returns at most the first n bytes, cut between characters.
func (t Text) Truncate(n int) Text { return t.Slice(0, n) }

// Shorten trims t and, if more than n bytes are left, cuts it there and adds an ellipsis.
func Shorten(t Text, n int) Text {
	if t = t.TrimSpace(); t.Len() > n {
		return Text{t.Truncate(n).s + "…"}
	}
	return t
}

func (t Text) boundary(i int) int {
	i = min(max(i, 0), len(t.s))
	for i > 0 && i < len(t.s) && !utf8.RuneStart(t.s[i]) {
		i--
	}
	return i
}

// TrimSpace removes white space from both ends.
func (t Text) TrimSpace() Text { return Text{strings.TrimSpace(t.s)} }

// ReplaceAll replaces each old with words of our own.
func (t Text) ReplaceAll(old string, with constant) Text {
	return Text{strings.ReplaceAll(t.s, old, string(with))}
}

// MarshalJSON writes t as a JSON string.
func (t Text) MarshalJSON() ([]byte, error) { return json.Marshal(t.s) }

// UnmarshalJSON reads back JSON that precedent itself stored, and does not
// scrub it again. Decode outside input into a string, and Clean that.
func (t *Text) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &t.s) }

// Value writes t to the database.
func (t Text) Value() (driver.Value, error) { return t.s, nil }

// Scan reads t from the database, which holds only scrubbed text.
func (t *Text) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		t.s = ""
	case string:
		t.s = src
	case []byte:
		t.s = string(src)
	default:
		return fmt.Errorf("scan %T as text", src)
	}
	return nil
}

// Valid replaces what Postgres cannot store: NUL and invalid UTF-8. It is for
// names, such as paths and logins. Anything that can hold a credential needs Clean.
func Valid(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
