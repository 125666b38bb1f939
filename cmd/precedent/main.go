// Command precedent is a code reviewer that remembers.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// The first signal asks to stop, and the second to hurry. Later ones are
	// swallowed, so that a reservation is always settled.
	stop, askStop := context.WithCancel(context.Background())
	hurry, askHurry := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		askStop()
		<-signals
		askHurry()
	}()
	s := &session{ctx: stop, hurry: hurry, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(s.main(os.Args))
}
