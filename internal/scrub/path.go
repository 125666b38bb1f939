package scrub

import "strings"

// Path removes the credentials in a file's name. It keeps the folders and the
// extensions around them, which Clean would take for more of the credential,
// because never-send rules go by those.
func Path(name string) string {
	if name = Valid(name); Clean(name).s == name {
		return name
	}
	var clean strings.Builder
	for {
		end := strings.IndexAny(name, "/.")
		if end < 0 {
			return clean.String() + Clean(name).s
		}
		clean.WriteString(Clean(name[:end]).s + name[end:end+1])
		name = name[end+1:]
	}
}
