package privatepg

import (
	"context"
	"errors"
	"os"
	"syscall"
)

// tryLock returns the locked file, or nil if another holds it. The lock lasts
// until the file is closed here and in every child that inherited it, which is
// why this is not left to a library that hides the file.
func tryLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return file, nil
	}
	release(file)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}

// waitForLock has no time limit, as the holder may be downloading Postgres.
func waitForLock(ctx context.Context, path string) (file *os.File, err error) {
	err = poll(ctx, func() (bool, error) {
		file, err = tryLock(path)
		return file != nil, err
	})
	return file, err
}

// release gives up our share of a lock. Nothing was written, so nothing can fail.
func release(lock *os.File) { _ = lock.Close() }
