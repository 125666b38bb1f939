package provider

import (
	"bytes"
	"fmt"
)

// Outline takes the blobs out of a reply: its long strings with no space or
// escape, such as vectors in base64. The nth becomes "#n". Blobs are nearly all
// of an embedding reply, and each pass of the JSON reader over them is slow.
func Outline(body []byte) (outline []byte, blobs [][]byte) {
	const minBlob = 1024
	copied := 0
	for from := 0; ; {
		start, end := nextString(body, from)
		if end < 0 {
			return append(outline, body[copied:]...), blobs
		}
		text := body[start:end]
		if len(text) >= minBlob && bytes.IndexByte(text, '\\') < 0 && bytes.IndexByte(text, ' ') < 0 && bytes.IndexByte(text, '\n') < 0 {
			outline = fmt.Appendf(append(outline, body[copied:start]...), "#%d", len(blobs))
			blobs, copied = append(blobs, text), end
		}
		from = end + 1
	}
}

// nextString returns the bounds of what is between the next pair of quotes, or an end of -1.
func nextString(body []byte, from int) (start, end int) {
	start = from + bytes.IndexByte(body[from:], '"') + 1
	for end = start; start > from; end++ {
		n := bytes.IndexByte(body[end:], '"')
		if n < 0 {
			break
		}
		end += n
		backslashes := end - start - len(bytes.TrimRight(body[start:end], `\`))
		if backslashes%2 == 0 {
			return start, end
		}
	}
	return start, -1
}
