package diff

import (
	"maps"
	"slices"
	"strings"

	"precedent/internal/scrub"
)

// pairNotices are the lines in which diff names two files and shows neither, as
// their start, the words between the names, and their end.
var pairNotices = [][3]string{
	{"Binary files ", " and ", " differ"},
	{"Files ", " and ", " differ"},
	{"Symbolic links ", " and ", " differ"},
	{"Common subdirectories: ", " and ", ""},
	{"File ", " is a directory while file ", " is a regular file"},
	{"File ", " is a regular file while file ", " is a directory"},
}

// notice reads a line that stands for a change with no hunks, so that the file
// is still accounted for.
func (p *parser) notice() {
	p.line = strings.TrimRight(p.line, " ")
	for i, form := range pairNotices {
		rest, starts := strings.CutPrefix(p.line, form[0])
		names, ends := strings.CutSuffix(rest, form[2])
		if from, to, both := strings.Cut(names, form[1]); starts && ends && both {
			from, _ = sideName(shellWord(from))
			to, _ = sideName(shellWord(to))
			p.addPlain(File{Binary: i == 0, Missing: i > 0}, from, to)
			return
		}
	}
	if rest, ok := strings.CutPrefix(p.line, "Only in "); ok {
		if dir, name, both := strings.Cut(rest, ": "); both && name != "" {
			p.addPlain(File{Missing: true}, "", strings.TrimSuffix(shellWord(dir), "/")+"/"+shellWord(name))
		}
	} else if rest, ok := strings.CutPrefix(p.line, "* Unmerged path "); ok {
		p.add(File{Path: rest, Missing: true})
	} else if rest, ok := strings.CutPrefix(p.line, "Submodule "); ok {
		before, _, isRange := strings.Cut(rest, "..")
		if i := strings.LastIndexByte(before, ' '); isRange && i > 0 && strings.Trim(before[i+1:], "0123456789abcdef") == "" {
			p.add(File{Path: before[:i]})
		}
	} else if rest, ok := strings.CutPrefix(p.line, "Binary file "); ok { // Mercurial
		if name, changed := strings.CutSuffix(rest, " has changed"); changed {
			p.add(File{Path: name, Binary: true})
		}
	} else if name, ok := strings.CutPrefix(p.line, "Index: "); ok && strings.HasPrefix(p.rest, "====") {
		p.subversionFile(name)
	}
}

// subversionFile accounts for a file under whose heading Subversion shows no lines.
func (p *parser) subversionFile(name string) {
	_, body, _ := strings.Cut(p.rest, "\n")
	name, deleted := strings.CutSuffix(name, " (deleted)")
	name, added := strings.CutSuffix(name, " (added)")
	binary := strings.HasPrefix(body, "Cannot display:")
	if binary || strings.HasPrefix(body, "Index: ") || strings.TrimSpace(body) == "" {
		p.add(File{Path: name, Binary: binary, Deleted: deleted, Missing: added})
	}
}

// shellWord undoes the quotes that newer versions of diff put around a name with spaces.
func shellWord(name string) string {
	if len(name) > 2 && name[0] == '\'' && name[len(name)-1] == '\'' {
		return name[1 : len(name)-1]
	}
	return unquote(name)
}

// trees are the two folders that a plain diff compares, each with its final slash.
type trees struct{ from, to string }

// addPlain adds a file whose names start with the folders that were compared. One may be empty.
func (p *parser) addPlain(file File, from, to string) {
	file.Path = sharedPath(from, to)
	switch {
	case file.Path == "":
	case from == "" || to == "":
		p.oneSided[len(p.files)] = from + to
	case from != to && strings.HasSuffix("/"+from, "/"+file.Path):
		p.trees = &trees{strings.TrimSuffix(from, file.Path), strings.TrimSuffix(to, file.Path)}
	}
	p.add(file, from, to)
}

// nameOneSided takes the compared folder off each file that is in only one of
// the two. Only a file that is in both shows where that folder's name ends.
func (p *parser) nameOneSided() {
	if p.noIndex {
		maps.Copy(p.oneSided, p.gitOneSided)
	}
	for i, name := range p.oneSided {
		file := &p.files[i]
		var known trees
		if p.trees != nil {
			known = *p.trees
		}
		inOld := known.from != "" && strings.HasPrefix(name, known.from)
		inNew := known.to != "" && strings.HasPrefix(name, known.to)
		switch {
		case inOld && (!inNew || len(known.from) > len(known.to)):
			file.Path = scrub.Path(name[len(known.from):])
			file.Deleted, file.Missing = file.Deleted || file.Missing, false
		case inNew:
			file.Path = scrub.Path(name[len(known.to):])
		case file.Missing:
			file.Path = scrub.Path(belowTop(name))
		}
		file.addAlias(name)
	}
}

func (f *File) addAlias(name string) {
	if name = scrub.Path(withoutGitPrefix(name)); name != "" && name != f.Path && name != f.OldPath && !slices.Contains(f.Aliases, name) {
		f.Aliases = append(f.Aliases, name)
	}
}

// followRenames gives a file's old name to its other changes in a series of
// commits, as their context shows the old content too.
func (p *parser) followRenames() {
	oldNames := map[string]string{}
	for _, file := range p.files {
		if file.OldPath != "" {
			oldNames[file.Path] = file.OldPath
		}
	}
	for i, file := range p.files {
		p.files[i].addAlias(oldNames[file.Path])
	}
}
