package rules

import (
	"io/fs"
	"path"
	"strings"

	"precedent/internal/fault"
)

// FromTop writes paths as a diff does. One that starts elsewhere is refused, as it would silently miss its rules.
func FromTop(paths []string) (clean []string, err error) {
	for _, given := range paths {
		file := path.Clean(strings.ReplaceAll(given, `\`, "/"))
		if !fs.ValidPath(file) || file == "." || strings.HasPrefix(file[1:], ":/") {
			return nil, fault.New(fault.Usage, "%.100q is not the path of a file in the repo", given).WithHint("write it from the top of the repo, such as src/main.go")
		}
		clean = append(clean, file)
	}
	return clean, nil
}
