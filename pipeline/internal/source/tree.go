package source

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"precedent/internal/fault"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/gitrepo"
)

// tree is a folder on this machine. Nothing outside it can be opened through it.
type tree struct {
	dir  string
	root *os.Root
	top  *os.File
}

func openTree(dir string) (*tree, error) {
	absolute, err := filepath.Abs(dir)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	t := &tree{dir: absolute}
	if err == nil {
		t.root, err = os.OpenRoot(absolute)
	}
	if err == nil {
		if t.top, err = t.root.Open("."); err != nil {
			_ = t.root.Close()
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot index %s: %v", dir, err).WithHint("name a git repository or a folder")
	}
	return t, nil
}

// CheckFolder returns the error that indexing dir would meet at once.
func CheckFolder(dir string) error {
	t, err := openTree(dir)
	if err == nil {
		t.close()
	}
	return err
}

func (t *tree) close() {
	_ = t.top.Close()
	_ = t.root.Close()
}

// status is what stat says of a path. Its stamp is 0 if there is nothing there.
type status struct {
	stamp   uint64
	size    int64
	changed time.Time
}

// stat includes the time of the inode's last change, which no program can set back.
func (t *tree) stat(name string) status {
	var st unix.Stat_t
	if unix.Fstatat(int(t.top.Fd()), name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return status{}
	}
	var facts [32]byte
	for i, fact := range [...]int64{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), int64(st.Ino)} {
		binary.LittleEndian.PutUint64(facts[8*i:], uint64(fact))
	}
	return status{stamp: xxhash.Sum64(facts[:]) | 1, size: st.Size, changed: time.Unix(st.Ctim.Unix())}
}

// settle waits out the tick of the file system's clock in which a path last
// changed. A second change within that tick would leave the stamp as it is.
func (s status) settle() {
	tick := 15 * time.Millisecond
	if s.changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if age := time.Since(s.changed); 0 <= age && age < tick {
		time.Sleep(tick - age)
	}
}

// read returns a file's text, or the reason to skip it.
func (t *tree) read(name string, limit int) (text, reason string) {
	// It may have become a pipe since it was listed.
	file, err := t.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", Unreadable
	}
	defer func() { _ = file.Close() }()
	return readText(name, file, limit)
}

func readText(name string, r io.Reader, limit int) (text, reason string) {
	raw, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	switch {
	case err != nil:
		return "", Unreadable
	case len(raw) > limit:
		return "", Oversized
	}
	if text, ok := decode(name, raw); ok {
		return text, ""
	}
	return "", Binary
}

// listing is what a walk finds.
type listing struct {
	files   []string
	folders []codeindex.Mark
	links   int
	closed  int // folders that could not be read
	commit  string
	// fromGit holds the files that git would list, and their folders. It is nil for a plain folder.
	fromGit map[string]bool
}

// list walks the tree, and never through a link.
func (t *tree) list(ctx context.Context) (*listing, error) {
	l := &listing{}
	if err := l.askGit(ctx, t.dir); err != nil {
		return nil, err
	}
	return l, l.walk(ctx, t, ".", nil)
}

// askGit leaves a folder that git ignores, such as a downloaded module, as a plain one.
func (l *listing) askGit(ctx context.Context, dir string) error {
	repo, err := gitrepo.Open(ctx, dir)
	if err != nil {
		return ctx.Err()
	}
	files, err := repo.Files(ctx)
	if err != nil {
		return err
	}
	prefix := strings.TrimPrefix(strings.TrimPrefix(dir+"/", repo.Dir()), "/")
	listed := map[string]bool{}
	for _, file := range files {
		for name, ok := strings.CutPrefix(file, prefix); ok && name != "." && !listed[name]; name = path.Dir(name) {
			listed[name] = true
		}
	}
	if len(listed) > 0 || prefix == "" {
		l.fromGit = listed
		l.commit, err = repo.Head(ctx)
	}
	return err
}

func (l *listing) walk(ctx context.Context, t *tree, folder string, ig ignores) error {
	if len(l.files)+len(l.folders) > 2*maxFiles {
		return errTooLarge()
	}
	st := t.stat(folder)
	st.settle()
	l.folders = append(l.folders, codeindex.Mark{Path: folder, Stamp: st.stamp})
	entries, err := os.ReadDir(filepath.Join(t.dir, folder))
	if err != nil {
		l.closed++
	}
	for _, entry := range entries {
		const maxIgnoreBytes = 1 << 20
		if entry.Type().IsRegular() && (entry.Name() == ignoreFile || entry.Name() == ".gitignore" && l.fromGit == nil) {
			text, _ := t.read(path.Join(folder, entry.Name()), maxIgnoreBytes)
			ig = ig.with(folder, text)
		}
	}
	for _, entry := range entries {
		switch name := path.Join(folder, entry.Name()); {
		case l.fromGit != nil && !l.fromGit[name], l.fromGit == nil && isToolFolder(name), ig.cover(name, entry.IsDir()):
		case entry.IsDir():
			if err := l.walk(ctx, t, name, ig); err != nil {
				return err
			}
		case entry.Type().IsRegular():
			l.files = append(l.files, name)
		case entry.Type()&fs.ModeSymlink != 0:
			l.links++
		}
	}
	return ctx.Err()
}

// Folder stages a git repository or a plain folder. A file whose stamp is as
// the previous catalog has it, if there is one, is not even read.
func (s *Stager) Folder(ctx context.Context, dir string, previous *codeindex.Catalog) (*codeindex.Catalog, error) {
	t, err := openTree(dir)
	if err != nil {
		return nil, err
	}
	defer t.close()
	if err := s.Rules.heedFolder(t); err != nil {
		return nil, err
	}
	l, err := t.list(ctx)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	if previous == nil || previous.Host != host || previous.Root != t.dir || previous.Rules != s.Rules.Revision() {
		previous = &codeindex.Catalog{}
	}
	s.manifest.Watched = l.folders
	s.skip(Link, l.links)
	s.skip(Unreadable, l.closed)
	for _, name := range l.files {
		if err := errors.Join(ctx.Err(), s.stageFile(t, name, previous)); err != nil {
			return nil, err
		}
	}
	return s.finish(codeindex.Origin{Host: host, Root: t.dir, Commit: l.commit})
}

func (s *Stager) stageFile(t *tree, name string, previous *codeindex.Catalog) error {
	st := t.stat(name)
	mark := codeindex.Mark{Path: name, Stamp: st.stamp}
	if i, ok := previous.Find(name); ok && st.size <= int64(s.Rules.MaxFileBytes) {
		if old := previous.Files[i]; old.Mark == mark && s.known(old.Digest) {
			return s.list(codeindex.File{Mark: mark, ID: s.Stored[old.Digest], Digest: old.Digest, Size: old.Size})
		}
	}
	text, reason := "", s.Rules.refuse(name, st.size)
	if reason == "" {
		st.settle()
		text, reason = t.read(name, s.Rules.MaxFileBytes)
	}
	if reason == "" {
		return s.add(mark, text)
	}
	if s.skip(reason, 1); reason != NeverSend {
		s.manifest.Watched = append(s.manifest.Watched, mark)
	}
	return nil
}
