package provider

import (
	"strings"
	"testing"
)

func TestOutlineTakesOutOnlyBlobs(t *testing.T) {
	t.Parallel()
	blob := strings.Repeat("QUJD", 300)
	for body, want := range map[string]string{
		``: ``, `"`: `"`, `{"a": "BLOB`: `{"a": "BLOB`,
		`{"a": "BLOB", "b": ["", "BLOB"]}`: `{"a": "#0", "b": ["", "#1"]}`,
		`["\"", "BLOB", "\\", "BLOB"]`:     `["\"", "#0", "\\", "#1"]`,
		`["BLOB\/", "no BLOB", "\"BLOB"]`:  `["BLOB\/", "no BLOB", "\"BLOB"]`,
	} {
		outline, blobs := Outline([]byte(strings.ReplaceAll(body, "BLOB", blob)))
		if got := strings.ReplaceAll(string(outline), blob, "BLOB"); got != want || len(blobs) != strings.Count(want, "#") {
			t.Errorf("%s became %s, with %d blobs", body, got, len(blobs))
		}
		for _, b := range blobs {
			if string(b) != blob {
				t.Errorf("%s has the blob %s", body, b)
			}
		}
	}
}
