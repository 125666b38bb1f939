package search

import (
	"path"
	"slices"
	"strings"

	"precedent/pipeline/internal/codeindex"
)

// testedFiles gives, for each test file, the file that it is named after, and -1 for every other file.
// Of several with that name it takes the one whose folder is most like the test's, and none if they tie.
func testedFiles(files []codeindex.File) []int {
	tested := slices.Repeat([]int{-1}, len(files))
	byName := make(map[string][]int, len(files))
	for i := range files {
		if !files[i].Traits.Has(codeindex.Test | codeindex.Prose) {
			base := path.Base(files[i].Path)
			byName[base] = append(byName[base], i)
		}
	}
	for i := range files {
		if !files[i].Traits.Has(codeindex.Test) {
			continue
		}
		folder, base := path.Split(files[i].Path)
		base = withoutTestMark(base)
		namesakes := byName[base]
		// Files are in order of path, so the one beside the test is found without a scan.
		at, beside := slices.BinarySearchFunc(namesakes, folder+base, func(file int, path string) int { return strings.Compare(files[file].Path, path) })
		if beside {
			tested[i] = namesakes[at]
		} else {
			tested[i] = nearest(files, namesakes, folder)
		}
	}
	return tested
}

func withoutTestMark(base string) string {
	ext := path.Ext(base)
	name := strings.TrimSuffix(base, ext)
	for _, mark := range []string{"_test", "_tests", "_unittest", "_spec", ".test", ".spec", "Test", "Tests"} {
		if rest, ok := strings.CutSuffix(name, mark); ok {
			return rest + ext
		}
	}
	return strings.TrimPrefix(base, "test_")
}

// nearest returns the one candidate whose path shares the most folder names with folder, or -1.
func nearest(files []codeindex.File, candidates []int, folder string) int {
	// A name that this many files have, such as index.js, says nothing.
	const maxCandidates = 8
	if len(candidates) > maxCandidates {
		return -1
	}
	found, most := -1, -1
	for _, file := range candidates {
		shared := 0
		for part := range strings.SplitSeq(path.Dir(files[file].Path), "/") {
			if strings.Contains("/"+folder, "/"+part+"/") {
				shared++
			}
		}
		if shared > most {
			found, most = file, shared
		} else if shared == most {
			found = -1
		}
	}
	return found
}

// isSideCode reports whether a path is that of an example, a benchmark or a helper of tests.
// They tell of the implementation in plainer words than it does, and would outrank it.
func isSideCode(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if end := strings.IndexAny(part, "_-."); end >= 0 {
			part = part[:end]
		}
		switch part {
		case "example", "examples", "samples", "demo", "demos", "bench", "benches", "benchmark", "benchmarks", "tests":
			return true
		}
	}
	return false
}
