// Package build tells which precedent this is, from what Go stamps into a
// binary that is built in a git checkout.
package build

import "runtime/debug"

// Version is the release tag, a pseudo-version between tags, or "devel".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// Revision is the full commit id. It is "" if that is unknown, or if files had
// been changed, as the id would then name other code.
func Revision() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	return revision(info.Settings)
}

func revision(settings []debug.BuildSetting) (id string) {
	for _, setting := range settings {
		switch {
		case setting.Key == "vcs.modified" && setting.Value == "true":
			return ""
		case setting.Key == "vcs.revision":
			id = setting.Value
		}
	}
	return id
}
