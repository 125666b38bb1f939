// Package giteatest runs a real Gitea on loopback, and acts on it as people would.
package giteatest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// The accounts. Each has the same Password.
const (
	Bot        = "precedent-bot" // a collaborator who may push
	Maintainer = "maintainer"    // owns the organisation Org
	Reader     = "reader"        // a collaborator who may not push
	Stranger   = "stranger"
	Admin      = "site-admin"

	Password = "only-for-tests-1"
	Org      = "acme"
)

// PageSize is the most that the server puts on a page, so that a few items fill several.
const PageSize = 3

// Server is the one Gitea of a test process.
type Server struct {
	URL string
	// Token is the Bot's, with only the scopes that the manual asks for.
	Token string

	repos atomic.Int64
	// leash is the standard input of the shell that runs Gitea. It must stay open, and so reachable.
	leash io.Closer
}

// Start returns the server, and starts it for the first test that asks. It runs the program
// that PRECEDENT_TEST_GITEA names, or else gitea on PATH, and skips the test if there is neither.
func Start(t testing.TB) *Server {
	t.Helper()
	if _, err := exec.LookPath("gitea"); err != nil && os.Getenv("PRECEDENT_TEST_GITEA") == "" {
		t.Skip("Gitea test: put gitea on PATH, or name it in PRECEDENT_TEST_GITEA")
	}
	s, err := started()
	check(t, err)
	return s
}

const settings = `RUN_USER = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = http://127.0.0.1:%[2]d/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$32
[api]
MAX_RESPONSE_ITEMS = %d
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
`

// script runs Gitea until its own input ends. That happens when the test process does,
// however it ends, so neither a panic nor a timeout leaves a server or its files behind.
const script = `trap '' INT TERM HUP
(./gitea migrate &&
	./gitea admin user create --admin --username "$1" --password "$2" --email "$1@example.invalid" --must-change-password=false &&
	exec ./gitea web) </dev/null >log 2>&1 &
server=$!
read -r _
kill -KILL $server
wait
rm -rf "$GITEA_WORK_DIR"`

var started = sync.OnceValues(func() (*Server, error) {
	dir, err := os.MkdirTemp("", "precedent-gitea-")
	if err != nil {
		return nil, err
	}
	s := &Server{}
	if err := s.launch(dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := s.await(filepath.Join(dir, "log")); err != nil {
		return nil, err
	}
	return s, s.populate()
})

func (s *Server) launch(dir string) error {
	account, credential, err := runAs()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.URL = "http://" + listener.Addr().String()
	ini := fmt.Sprintf(settings, account, listener.Addr().(*net.TCPAddr).Port, PageSize)
	conf := filepath.Join(dir, "custom", "conf")
	err = errors.Join(listener.Close(), copyProgram(dir), os.MkdirAll(conf, 0o755), os.WriteFile(filepath.Join(conf, "app.ini"), []byte(ini), 0o644))
	if credential != nil {
		err = errors.Join(err, filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
			return errors.Join(err, os.Chown(path, int(credential.Uid), int(credential.Gid)))
		}))
	}
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", script, "sh", Admin, Password)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: credential, Setpgid: true}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "USER=" + account, "HOME=" + dir, "GITEA_WORK_DIR=" + dir}
	if s.leash, err = cmd.StdinPipe(); err != nil {
		return err
	}
	return cmd.Start()
}

// runAs returns the account to run under. Gitea refuses to run as root.
func runAs() (name string, credential *syscall.Credential, err error) {
	account, err := user.Current()
	if os.Geteuid() == 0 {
		account, err = user.Lookup("nobody")
	}
	if err != nil {
		return "", nil, err
	}
	if os.Geteuid() != 0 {
		return account.Username, nil, nil
	}
	uid, errUID := strconv.ParseInt(account.Uid, 10, 64)
	gid, errGID := strconv.ParseInt(account.Gid, 10, 64)
	return account.Username, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(errUID, errGID)
}

// copyProgram puts Gitea where that account can run it, which it cannot below root's home.
func copyProgram(dir string) error {
	path, err := exec.LookPath(cmp.Or(os.Getenv("PRECEDENT_TEST_GITEA"), "gitea"))
	if err != nil {
		return err
	}
	return exec.Command("cp", path, filepath.Join(dir, "gitea")).Run()
}

func (s *Server) await(log string) error {
	for limit := time.Now().Add(3 * time.Minute); s.send(Admin, "GET /version", nil, nil) != nil; time.Sleep(100 * time.Millisecond) {
		if said, _ := os.ReadFile(log); time.Now().After(limit) || bytes.Contains(said, []byte("[F]")) {
			return fmt.Errorf("the Gitea at %s did not start:\n%s", s.URL, said)
		}
	}
	return nil
}

func (s *Server) populate() (err error) {
	for _, login := range []string{Bot, Maintainer, Reader, Stranger} {
		err = errors.Join(err, s.send(Admin, "POST /admin/users", newUser(login), nil))
	}
	var token struct{ SHA1 string }
	scopes := []string{"write:repository", "write:issue", "read:user", "read:organization"}
	err = errors.Join(err, s.send(Maintainer, "POST /orgs", Object{"username": Org}, nil),
		s.send(Bot, "POST /users/"+Bot+"/tokens", Object{"name": "precedent", "scopes": scopes}, &token))
	s.Token = token.SHA1
	return err
}

func newUser(login string) Object {
	return Object{"username": login, "password": Password, "email": login + "@example.invalid", "must_change_password": false}
}

// Object is a JSON object to send.
type Object = map[string]any

// Do sends "METHOD /path" to the API as someone, and decodes the answer unless into is nil.
func (s *Server) Do(t testing.TB, login, route string, body, into any) {
	t.Helper()
	check(t, s.send(login, route, body, into))
}

func (s *Server) send(login, route string, body, into any) error {
	var method, path string
	if _, err := fmt.Sscan(route, &method, &path); err != nil {
		return err
	}
	sent, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequest(method, s.URL+"/api/v1"+path, bytes.NewReader(sent))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.SetBasicAuth(login, Password)
	answer, err := read(http.DefaultClient.Do(req))
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

func read(resp *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %s: %s: %.500s", resp.Request.Method, resp.Request.URL, resp.Status, body)
	}
	return body, err
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
