package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"precedent/internal/fault"
)

// input opens a file that the user named; "-" is standard input.
func (s *session) input(name string) (io.ReadCloser, error) {
	if name == "-" {
		return s.interruptible(io.NopCloser(s.stdin)), nil
	}
	info, err := os.Stat(name)
	if err == nil && info.IsDir() {
		return nil, fault.New(fault.Usage, "%s is a folder, not a file", name)
	}
	file, err := os.Open(name)
	var pathErr *fs.PathError
	switch {
	case errors.As(err, &pathErr):
		return nil, fault.New(fault.Usage, "cannot read %s: %v", name, pathErr.Err).
			WithHint("check the path, or give - for standard input")
	case info != nil && !info.Mode().IsRegular():
		return s.interruptible(file), nil
	}
	return file, err
}

// ask reads one line from a terminal. The end of its input gives "".
func (s *session) ask(question string) (string, error) {
	_, _ = fmt.Fprint(s.stderr, question)
	// Read aside, so that an interrupt need not wait for the end of a line.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(s.stdin).ReadString('\n')
		answers <- strings.TrimSpace(line)
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-s.ctx.Done():
		return "", s.ctx.Err()
	}
}

// interruptible lets a signal end a read from a terminal or a stalled pipe.
func (s *session) interruptible(source io.ReadCloser) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(s.ctx, func() { w.CloseWithError(fault.From(s.ctx.Err())) })
	go func() {
		defer stop()
		_, err := io.Copy(w, source)
		w.CloseWithError(errors.Join(err, source.Close()))
	}()
	return r
}
