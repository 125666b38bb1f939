package source

import (
	"context"
	"os"
	"runtime"
	"slices"

	"precedent/internal/together"
	"precedent/pipeline/internal/codeindex"
	"precedent/store"
)

// maxRereadBytes bounds what a search reads to tell a touched file from a
// changed one. Past it, a file with a new stamp counts as changed.
const maxRereadBytes = 16 << 20

// Changes counts the files that were changed, added or removed in the working
// tree since the catalog was made. It reports false if that tree is not here.
// While nothing has changed it costs one stat for each file and folder.
func Changes(ctx context.Context, catalog *codeindex.Catalog, rules Rules) (changed int, known bool) {
	if host, _ := os.Hostname(); catalog.Root == "" || catalog.Host != host {
		return 0, false
	}
	t, err := openTree(catalog.Root)
	if err != nil {
		return 0, false
	}
	defer t.close()
	check := checker{tree: t, rules: rules, allowance: maxRereadBytes}
	for _, file := range t.restamped(catalog.Files) {
		if check.differs(file) {
			changed++
		}
	}
	if !slices.ContainsFunc(catalog.Watched, func(m codeindex.Mark) bool { return t.stat(m.Path).stamp != m.Stamp }) {
		return changed, true
	}
	added, err := check.added(ctx, catalog)
	return changed + added, err == nil
}

// restamped returns the files whose stamps have changed.
func (t *tree) restamped(files []codeindex.File) []codeindex.File {
	const worthAThread = 1000
	threads := min(runtime.GOMAXPROCS(0), 1+len(files)/worthAThread)
	found := make([][]codeindex.File, threads)
	var group together.Group
	for n := range threads {
		group.Go(func() {
			for _, file := range files[n*len(files)/threads : (n+1)*len(files)/threads] {
				if t.stat(file.Path).stamp != file.Stamp {
					found[n] = append(found[n], file)
				}
			}
		})
	}
	group.Wait()
	return slices.Concat(found...)
}

type checker struct {
	*tree
	rules     Rules
	allowance int64
}

func (c *checker) differs(file codeindex.File) bool {
	st := c.stat(file.Path)
	if c.allowance -= st.size; st.stamp == 0 || c.allowance < 0 {
		return true
	}
	text, reason := c.read(file.Path, c.rules.MaxFileBytes)
	if reason != "" {
		return true
	}
	now, _ := identify(file.Path, text, func(digest store.CodeDigest) bool { return digest == file.Digest })
	return now.Digest != file.Digest
}

// added counts the files that an update would add.
func (c *checker) added(ctx context.Context, catalog *codeindex.Catalog) (added int, err error) {
	if err := c.rules.heedFolder(c.tree); err != nil {
		return 0, err
	}
	l, err := c.list(ctx)
	if err != nil {
		return 0, err
	}
	skipped := map[string]uint64{}
	for _, mark := range catalog.Watched {
		skipped[mark.Path] = mark.Stamp
	}
	for _, name := range l.files {
		if _, indexed := catalog.Find(name); indexed {
			continue
		}
		st := c.stat(name)
		if st.stamp == skipped[name] || c.rules.refuse(name, st.size) != "" {
			continue
		}
		if c.allowance -= st.size; c.allowance < 0 {
			added++
		} else if _, reason := c.read(name, c.rules.MaxFileBytes); reason == "" {
			added++
		}
	}
	return added, nil
}
