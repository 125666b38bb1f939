package recall

import (
	"slices"
	"strings"
	"sync"

	"precedent/pipeline/internal/lexical"
)

// Phrases that licence notices use and that other comments do not.
var licencePhrases = []string{
	"copyright (c)", "copyright ©", "copyright 19", "copyright 20", "copyright the", "all rights reserved", "spdx-",
	"licensed under", "licensed to the", "license file", "licence file", "public license", "apache license", "mit license",
	"software license", "style license", "copy of the license", "under the license", "/licenses/", "without warrant",
	"any warranty", "permission is hereby granted", "is free software", "redistribution", "is provided \"as is\"",
	"copyright notice", "copyright holders",
}

// Each phrase holds one of these, and most comments hold none.
var licenceStems = []string{"licen", "right", "warrant", "spdx", "hereby", "free s", "redist", `"as is"`}

// licenceLines marks each run of comment or prose that holds a licence phrase.
// It returns nil when there is none.
func licenceLines(lines []string) []bool {
	var notice []bool
	for start := 0; start < len(lines); start++ {
		end := start
		for end < len(lines) && (lexical.IsComment(lines[end]) || isProse(lines[end])) {
			end++
		}
		if slices.ContainsFunc(lines[start:end], hasLicencePhrase) {
			if notice == nil {
				notice = make([]bool, len(lines))
			}
			for i := start; i < end; i++ {
				notice[i] = true
			}
		}
		start = end
	}
	return notice
}

func hasLicencePhrase(line string) bool {
	line = strings.ToLower(line[:min(len(line), maxLineLen)])
	inLine := func(phrase string) bool { return strings.Contains(line, phrase) }
	return slices.ContainsFunc(licenceStems, inLine) && slices.ContainsFunc(licencePhrases, inLine)
}

// isProse is for a notice in a block comment with no margin, or in a text file.
func isProse(line string) bool {
	line = strings.TrimSpace(line)
	return (strings.Count(line, " ") >= 4 || strings.HasPrefix(line, "Copyright ")) && !strings.ContainsAny(line, "={}[]_")
}

// isStockModule reports whether a name, in an import, is of the kind that every
// project in its language has.
func isStockModule(name string) bool { return stockModules()[name] }

var stockModules = sync.OnceValue(func() map[string]bool {
	const names = `include require assert ctype errno limits stdarg stdbool stddef stdint stdio stdlib unistd algorithm
		iostream memory utility vector bufio encoding errors filepath http io json log math net os path slices sort strconv
		strings sync testing time github com org __future__ annotations collections dataclass dataclasses datetime functools
		itertools logging pathlib Path re sys typing Any Dict Optional java util ArrayList HashMap IOException System
		Collections Generic Linq React react fs node crate`
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
})
