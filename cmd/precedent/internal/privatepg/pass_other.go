//go:build !linux

package privatepg

import (
	"errors"
	"os/exec"
)

// Only Linux has capabilities to lend.

func lendablePass() uintptr { return 0 }

func startWithPass(*exec.Cmd, uintptr) error { return errors.ErrUnsupported }
