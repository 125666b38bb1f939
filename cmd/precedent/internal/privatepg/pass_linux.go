package privatepg

import (
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// lendablePass returns the weakest capability of ours that lets a process
// through a folder such as /root, or 0. With it the server reaches its files
// while no permission changes, and no other process of its account can.
func lendablePass() uintptr {
	var held [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0]) != nil {
		return 0
	}
	has := func(capability uintptr) bool { return held[0].Effective&(1<<capability) != 0 }
	// Containers commonly have only the second.
	for _, pass := range []uintptr{unix.CAP_DAC_READ_SEARCH, unix.CAP_DAC_OVERRIDE} {
		_, unsupported := unix.PrctlRetInt(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_IS_SET, pass, 0, 0)
		if has(pass) && has(unix.CAP_SETPCAP) && unsupported == nil {
			return pass
		}
	}
	return 0
}

// secbitNoSetuidFixup makes access(2), with which Postgres looks for its own
// programs, heed capabilities. See capabilities(7).
const secbitNoSetuidFixup = 1 << 2

// startWithPass starts cmd with that one capability.
func startWithPass(cmd *exec.Cmd, pass uintptr) error {
	cmd.SysProcAttr.AmbientCaps = []uintptr{pass}
	started := make(chan error)
	go func() {
		// The bit is set on this thread, which ends with the goroutine as it is never unlocked.
		runtime.LockOSThread()
		err := unix.Prctl(unix.PR_SET_SECUREBITS, secbitNoSetuidFixup, 0, 0, 0)
		if err == nil {
			err = cmd.Start()
		}
		started <- err
	}()
	return <-started
}
