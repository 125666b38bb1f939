package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"precedent/internal/fault"
)

func TestCompletion(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, "")
	h.fails(exitUsage, fault.Usage, "completion", "powershell")

	// Each driver loads script, and prints what is offered for the words of LINE.
	for shell, driver := range map[string]string{
		"bash": `source ./script; COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _precedent; printf '%s\n' "${COMPREPLY[@]}"`,
		"zsh": `compdef() { :; }; _describe() { print -rl -- ${(M)${(P)2}:#$PREFIX*} | cut -d: -f1; }
			source ./script; words=(${=LINE}); CURRENT=$#words; PREFIX=$words[-1]; _precedent`,
		"fish": `source ./script; complete --do-complete "$LINE" | cut -f1`,
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip("this shell is not installed")
			}
			h.write("script", h.ok("completion", shell))
			for line, want := range map[string][]string{
				"precedent doc":                 {"doctor"},
				"precedent --verbose db st":     {"start", "stop"},
				"precedent worker -o json --qu": {"--queue"},
			} {
				cmd := exec.CommandContext(t.Context(), shell, "-c", driver)
				cmd.Dir, cmd.Env = h.dir, append(slices.Clone(h.env), "LINE="+line)
				out, err := cmd.CombinedOutput()
				if got := strings.Fields(string(out)); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
				}
			}
		})
	}
}

func TestVersion(t *testing.T) {
	t.Parallel()
	if got := newHomeWithoutDatabase(t, "broken").ok("--version"); got != "precedent version "+version()+"\n" {
		t.Errorf("got %q", got)
	}
}
