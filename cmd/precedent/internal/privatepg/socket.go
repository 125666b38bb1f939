package privatepg

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"precedent/internal/fault"
)

const (
	// The port only names the socket.
	port       = "5432"
	socketName = ".s.PGSQL." + port
	// maxSocketPath is the limit on macOS; Linux allows four more.
	maxSocketPath = 103
)

// socketDir is where clients find the socket. It lies in the cluster's folder,
// which the server names as ".", so no path is too long for the server. Where
// the path will not do for clients, they get a link in a private temporary
// folder; if that is swept away, it is made again and the server never knows.
func (s *Server) socketDir() (string, error) {
	data := s.path("data")
	if fitsDSN(data) {
		return data, nil
	}
	for _, link := range s.links() {
		if !ownFolder(filepath.Dir(link)) {
			continue
		}
		if err := os.Symlink(data, link); err == nil || errors.Is(err, fs.ErrExist) {
			return link, nil
		}
	}
	return "", fault.New(fault.StoreUnavailable, "%s cannot be the address of a socket, and no private temporary folder can be had for a link to it", data).
		WithHint("set TMPDIR to a folder of yours with a short, plain path")
}

// fitsDSN reports whether dir is short enough for a socket, and needs no
// quoting in a DSN. Clients disagree on quoting, and split a host at commas.
func fitsDSN(dir string) bool {
	const plain = "/._-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return filepath.IsAbs(dir) && len(dir)+1+len(socketName) <= maxSocketPath && strings.Trim(dir, plain) == ""
}

// links lists where the link may be, best first.
func (s *Server) links() []string {
	sum := sha256.Sum256([]byte(s.dir))
	var links []string
	for _, temp := range []string{"/tmp", os.TempDir()} {
		if link := filepath.Join(temp, "precedent-"+strconv.Itoa(os.Geteuid()), hex.EncodeToString(sum[:8])); fitsDSN(link) {
			links = append(links, link)
		}
	}
	return links
}

func (s *Server) removeLinks() {
	for _, link := range s.links() {
		if target, _ := os.Readlink(link); target == s.path("data") {
			_ = os.Remove(link) // one that stays does no harm
		}
	}
}

// ownFolder makes dir if need be, and reports whether it is ours alone. In a
// folder of another user's, the link could lead to their server.
func ownFolder(dir string) bool {
	_ = os.Mkdir(dir, 0o700) // judged by the result
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}
