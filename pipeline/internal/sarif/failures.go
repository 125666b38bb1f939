package sarif

import (
	"regexp"

	"precedent/internal/scrub"
)

// Failure is something that an analyser could not do, such as parse a file.
type Failure struct {
	Tool string
	// Path is empty if the log names the file only in Message, or not at all.
	Path    string
	Message scrub.Text
	// Fatal says that the run ended in failure, so it may have stopped anywhere.
	Fatal bool
}

type (
	invocation struct {
		ExecutionSuccessful                                        *bool
		ToolExecutionNotifications, ToolConfigurationNotifications []notification
	}
	notification struct {
		Level     string
		Message   message
		Locations []struct{ PhysicalLocation physicalLocation }
	}
)

func (i invocation) failed() bool { return i.ExecutionSuccessful != nil && !*i.ExecutionSuccessful }

// gaveUp matches the warnings in which analysers say that they did not read all of a file.
var gaveUp = regexp.MustCompile(`(?i)syntax error|pars(e|ing) ?(error|fail)|(not|n't|unable to|failed to) (be )?(pars|analy|read|scan)|time(d )?out|out of memory`)

func (u *run) failures() (all []Failure) {
	for _, i := range u.Invocations {
		for _, n := range append(i.ToolExecutionNotifications, i.ToolConfigurationNotifications...) {
			f := Failure{Tool: u.tool(), Message: scrub.Clean(n.Message.words(u.Tool.Driver, rule{}))}
			if n.Level != "error" && (n.Level == "note" || n.Level == "none" || !gaveUp.MatchString(f.Message.String())) {
				continue
			}
			named := len(all)
			for _, l := range n.Locations {
				if f.Path = u.path(l.PhysicalLocation.ArtifactLocation); f.Path != "" {
					all = append(all, f)
				}
			}
			if len(all) == named {
				f.Fatal = n.Level == "error" && i.failed()
				all = append(all, f)
			}
		}
	}
	return all
}
