package gitea

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"unicode/utf16"
	"unicode/utf8"
)

// asciiJSON sends each request's JSON with all but ASCII escaped. Gitea 1.25 reads a body in
// pieces, and stores replacement marks for a character whose bytes are split between two.
type asciiJSON struct{ next http.RoundTripper }

func (a asciiJSON) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body == nil {
		return a.next.RoundTrip(req)
	}
	body, err := io.ReadAll(req.Body)
	_ = req.Body.Close() // it is in memory
	if err != nil {
		return nil, err
	}
	var escaped []byte
	for _, unit := range utf16.Encode(bytes.Runes(body)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	req = req.Clone(req.Context())
	req.Body, req.GetBody, req.ContentLength = io.NopCloser(bytes.NewReader(escaped)), nil, int64(len(escaped))
	return a.next.RoundTrip(req)
}
