package main

import "precedent/internal/build"

// version includes the full revision, by which a manifest names a release.
func version() string {
	if revision := build.Revision(); revision != "" {
		return build.Version() + " (" + revision + ")"
	}
	return build.Version()
}
