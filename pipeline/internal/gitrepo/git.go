package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
)

// maxOutput bounds what is read from git: a diff, a file or a list of files.
const maxOutput = diff.MaxBytes

// settings override those of the user's that would run a program or change
// output, and that no flag overrides.
var settings = []string{
	"--no-pager", "--no-optional-locks",
	"-c", "core.fsmonitor=false",
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.splitIndex=false",
	"-c", "core.quotePath=true",
	"-c", "diff.suppressBlankEmpty=false",
}

// git runs a command in the repository and returns its output.
func (r *Repo) git(ctx context.Context, args ...string) ([]byte, error) {
	return r.feed(ctx, nil, args...)
}

// feed is git for a command that reads its standard input.
func (r *Repo) feed(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(running, "git", slices.Concat([]string{"-C", r.dir}, settings, args)...)
	// GIT_DIFF_OPTS outranks --unified. GIT_INDEX_FILE stays: in a commit hook it names what is staged.
	cmd.Env = append(os.Environ(), "GIT_DIFF_OPTS=", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	if r.index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+r.index)
	}
	cmd.Stdin = stdin
	cmd.WaitDelay = time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fault.New(fault.GitFailed, "git could not be run").WithCause(err).WithHint("install git and put it on PATH")
	}
	out, readErr := io.ReadAll(io.LimitReader(stdout, maxOutput+1))
	if len(out) > maxOutput {
		stop()
	}
	err = errors.Join(cmd.Wait(), readErr)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(out) > maxOutput:
		return nil, fault.New(fault.InputTooLarge, "git %s gave more than %d MiB", args[0], maxOutput>>20).
			WithHint("review a smaller range, or leave generated files out of it")
	case err != nil:
		reason, _, _ := strings.Cut(strings.TrimPrefix(stderr.String(), "fatal: "), "\n")
		return nil, fault.New(fault.GitFailed, "git %s failed: %s", args[0], scrub.Clean(reason).Truncate(300)).WithCause(err)
	}
	return out, nil
}

// line runs a command that prints one line, or that exits with 1 to say that
// there is no answer, in which case it returns "".
func (r *Repo) line(ctx context.Context, args ...string) (string, error) {
	out, err := r.git(ctx, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", nil
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
