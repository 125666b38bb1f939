package privatepg

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"precedent/internal/fault"
)

// account is who runs the server for root, as Postgres refuses to run as root.
// For any other user it is nil, which stands for themselves.
type account struct {
	uid, gid uint32
	// pass is the capability that lets it through root's folders; 0 if none can be lent.
	pass uintptr
}

func (s *Server) account() (*account, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	a, err := chooseAccount(s.path("data"))
	if err != nil {
		return nil, err
	}
	if a.pass = lendablePass(); a.pass != 0 {
		return a, nil
	}
	// The user's own folders are never opened up.
	for dir := filepath.Dir(s.dir); dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 && !a.owns(info) {
			return nil, fault.New(fault.StoreUnavailable, "Postgres does not run as root, and no other account may enter %s", dir).
				WithHint("run precedent as an ordinary user, or set PRECEDENT_HOME to a folder such as /var/lib/precedent")
		}
	}
	return a, os.Chown(s.dir, int(a.uid), int(a.gid))
}

// chooseAccount keeps the owner of an existing cluster, so that one run under
// sudo does not take it from its user.
func chooseAccount(cluster string) (*account, error) {
	if info, err := os.Stat(cluster); err == nil {
		if stat := info.Sys().(*syscall.Stat_t); stat.Uid != 0 {
			return &account{uid: stat.Uid, gid: stat.Gid}, nil
		}
	}
	for _, name := range []string{"postgres", "nobody"} {
		if found, err := user.Lookup(name); err == nil {
			// On macOS, nobody is -2.
			uid, uidErr := strconv.ParseInt(found.Uid, 10, 64)
			gid, gidErr := strconv.ParseInt(found.Gid, 10, 64)
			return &account{uid: uint32(uid), gid: uint32(gid)}, errors.Join(uidErr, gidErr)
		}
	}
	return nil, fault.New(fault.StoreUnavailable, "Postgres does not run as root, and there is no account postgres or nobody").
		WithHint("run precedent as an ordinary user, or run: useradd --system postgres")
}

func (a *account) owns(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Uid == a.uid }

// take gives the account a file or a whole folder. The top changes hands last,
// so if it has, all has.
func (a *account) take(top string) error {
	if a == nil {
		return nil
	}
	if info, err := os.Stat(top); err != nil || a.owns(info) {
		return err
	}
	err := filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == top {
			return err
		}
		return os.Lchown(path, int(a.uid), int(a.gid))
	})
	if err != nil {
		return err
	}
	return os.Chown(top, int(a.uid), int(a.gid))
}

// start starts cmd as the account.
func (a *account) start(cmd *exec.Cmd) error {
	if a != nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: a.uid, Gid: a.gid}
		if a.pass != 0 {
			return startWithPass(cmd, a.pass)
		}
	}
	return cmd.Start()
}
