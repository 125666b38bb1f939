package review

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"precedent/internal/scrub"
)

// A linter's paths start wherever it ran: in a subfolder, a container or another
// machine. Its log rarely says where, so the start is taken to be the one that
// makes the most of its paths name real files.

// Checkout is the working tree in which a review was asked for.
type Checkout struct {
	// Top is its absolute path, and Prefix leads from there to the current folder.
	Top, Prefix string
	Files       []string
}

// LocateLint finds the linters' files in a checkout, which tells a file that did
// not change from a path that means nothing. If strict, the checkout is known to be
// the reviewed one, and a linter with no path in it has checked something else.
func (o *Order) LocateLint(in Checkout, strict bool) {
	known := slices.Clone(in.Files)
	for _, file := range o.Files {
		known = append(known, file.Path)
	}
	for _, f := range locate(o.Lint, known, &in) {
		if strict && !in.ignores(f.File) {
			f.Rationale = scrub.Sprintf("none of its paths, such as %s, is a file of this checkout", f.File)
			f.File, f.Failure, f.Fatal = "", true, true
			o.Lint = append(o.Lint, f)
		}
	}
}

// ignores reports a file that is in the checkout, though git does not list it.
func (in Checkout) ignores(name string) bool {
	name = strings.TrimPrefix(name, in.Top+"/")
	return slices.ContainsFunc([]string{"", in.Prefix}, func(dir string) bool {
		_, err := os.Lstat(filepath.Join(in.Top, dir, name))
		return err == nil
	})
}

// shift turns a linter's path into the repo's: it cuts one start off, and adds another.
type shift struct{ cut, add string }

// locate fills in the Paths that are not known yet. For each linter of which it
// finds no file at all, it returns one finding. in is nil if only the changed files are known.
func locate(lint []LintFinding, known []string, in *Checkout) (lost []LintFinding) {
	byName := map[string][]string{}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(known))) {
		byName[path.Base(file)] = append(byName[path.Base(file)], file)
	}
	type group struct {
		linter   string
		absolute bool
	}
	groups := map[group]map[string][]shift{}
	for _, f := range lint {
		if g := (group{f.Linter, isAbsolute(f.File)}); f.File != "" && f.Paths == nil {
			if groups[g] == nil {
				groups[g] = map[string][]shift{}
			}
			if _, done := groups[g][f.File]; !done {
				groups[g][f.File] = shifts(f.File, byName[path.Base(f.File)], in != nil)
			}
		}
	}
	for g, options := range groups {
		best, votes := elect(options, in)
		for i := range lint {
			if f := &lint[i]; best != nil && f.File != "" && g == (group{f.Linter, isAbsolute(f.File)}) && f.Paths == nil {
				f.move(options[f.File], best, in == nil && votes == 1)
			}
		}
	}
	accounted := map[string]bool{}
	for _, f := range lint {
		accounted[f.Linter] = accounted[f.Linter] || f.Paths != nil || f.Fatal
	}
	for _, f := range lint {
		if f.File != "" && !accounted[f.Linter] {
			lost, accounted[f.Linter] = append(lost, f), true
		}
	}
	return lost
}

// move sets f's Paths by the best shifts. alone says that no other path bears them out.
func (f *LintFinding) move(options, best []shift, alone bool) {
	chosen := slices.DeleteFunc(slices.Clone(options), func(s shift) bool { return !slices.Contains(best, s) })
	if len(chosen) == 0 && best[0].cut == "" && best[0].add != "" {
		// Each module of a build may have a root of its own.
		chosen = slices.DeleteFunc(slices.Clone(options), func(s shift) bool { return s.cut != "" })
	}
	for _, s := range chosen {
		f.Paths = append(f.Paths, s.add+f.File[len(s.cut):])
		bare := !strings.Contains(f.File[len(s.cut):], "/")
		f.Guessed = f.Guessed || alone && bare && (s.add != "" || s.cut != "" && !isAbsolute(s.cut) && !climbs(s.cut))
	}
	if f.Paths == nil {
		f.Paths = []string{f.File}
	}
}

// shifts lists the ways in which name can mean one of the files, which all end as it does.
func shifts(name string, files []string, whole bool) (all []shift) {
	for _, file := range files {
		s := shift{name, file}
		for s.cut != "" && s.add != "" && path.Base(s.cut) == path.Base(s.add) {
			s.cut, _ = path.Split(strings.TrimSuffix(s.cut, "/"))
			s.add, _ = path.Split(strings.TrimSuffix(s.add, "/"))
		}
		// Both starts differ where a subfolder was mounted in a container. Among the
		// changed files alone, so does any pair that merely shares a name.
		mounted := isAbsolute(name) && (whole || strings.Count(s.cut, "/") == 2)
		if s.cut == "" || s.add == "" || climbs(s.cut) || mounted {
			all = append(all, s)
		}
	}
	return all
}

// elect returns the shifts that fit the most paths, and how many those are.
func elect(options map[string][]shift, in *Checkout) (best []shift, most int) {
	votes := map[shift]int{}
	for _, fitting := range options {
		for _, s := range fitting {
			votes[s]++
		}
	}
	// Of equals, the plainest wins: where the command runs, then the top, then the least cut.
	rank := func(s shift) int {
		switch {
		case in != nil && (s == shift{add: in.Prefix} || s == shift{cut: in.Top + "/"}):
			return 0
		case s == shift{}:
			return 1
		}
		return 2 + 2*strings.Count(s.cut, "/") + min(len(s.add), 1)
	}
	for s, n := range votes {
		under := 0
		for name := range options {
			if s.cut != "" && strings.HasPrefix(name, s.cut) {
				under++
			}
		}
		if s.cut != "" && !climbs(s.cut) && rank(s) > 0 && 2*under <= len(options) {
			continue // a start that most paths lack is a folder of the repo
		}
		if best == nil || cmp.Or(n-most, rank(best[0])-rank(s)) > 0 {
			best, most = []shift{s}, n
		} else if n == most && rank(s) == rank(best[0]) {
			best = append(best, s)
		}
	}
	slices.SortFunc(best, func(a, b shift) int { return cmp.Or(cmp.Compare(a.cut, b.cut), cmp.Compare(a.add, b.add)) })
	return best, most
}

func isAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || strings.Contains(name, ":/")
}

func climbs(dir string) bool { return dir != "" && strings.ReplaceAll(dir, "../", "") == "" }
