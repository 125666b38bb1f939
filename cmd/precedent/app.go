package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/render"
	"precedent/internal/fault"
)

// Exit statuses.
const (
	exitFailed = 1
	exitUsage  = 2
	exitGate   = 3
)

// errGate ends a review whose result is already printed.
var errGate = errors.New("a finding reached the gate")

func (s *session) app() *cli.App {
	app := &cli.App{
		Name:                      "precedent",
		Usage:                     "a code reviewer that remembers",
		Version:                   version(),
		Commands:                  s.commands(),
		Flags:                     commonFlags(),
		Reader:                    s.stdin,
		Writer:                    s.stdout,
		ErrWriter:                 s.stderr,
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {},
		Action:                    chooseCommand,
	}
	s.prepare(app.Commands)
	return app
}

func commonFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: "text", Usage: "`FORMAT`: text or json; a review also takes sarif or codequality"},
		&cli.BoolFlag{Name: "verbose", Usage: "log in detail", DisableDefaultText: true},
	}
}

// prepare gives every command the common flags and the same manners.
func (s *session) prepare(commands []*cli.Command) {
	for _, cmd := range commands {
		explainRepoFlag(cmd)
		cmd.Flags = append(cmd.Flags, commonFlags()...)
		cmd.OnUsageError = usageError
		// Otherwise `search help` would not search.
		cmd.HideHelpCommand = true
		if len(cmd.Subcommands) > 0 {
			s.prepare(cmd.Subcommands)
		}
		if cmd.Action == nil {
			cmd.Action = chooseCommand
			continue
		}
		action := cmd.Action
		cmd.Action = func(c *cli.Context) error {
			if cmd.ArgsUsage == "" && c.Args().Present() {
				return unknownWord(c, "unexpected argument")
			}
			if !slices.Contains([]string{"text", "json"}, s.format) && (!isReport(s.format) || cmd.Name != "review") {
				return usageError(c, errors.New("this command has no output format "+s.format), false)
			}
			if err := s.resolveRepoFlag(c); err != nil {
				return err
			}
			return action(c)
		}
	}
}

func chooseCommand(c *cli.Context) error {
	if c.Args().Present() {
		return unknownWord(c, "unknown command")
	}
	if c.Command.Name == c.App.Name {
		return cli.ShowAppHelp(c)
	}
	return usageError(c, errors.New(c.Command.Name+" needs a subcommand"), false)
}

func usageError(c *cli.Context, err error, _ bool) error {
	// The flag package has no type for this error.
	if typed, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		return unknownFlag(c, typed)
	}
	return misuse(c, err.Error(), "")
}

// misuse is a usage error, with what was probably meant if that is known.
func misuse(c *cli.Context, message, meant string) error {
	err := fault.New(fault.Usage, "%s", message)
	if meant != "" {
		return err.WithHint("did you mean `%s`? See `%s --help`", meant, c.Command.HelpName)
	}
	return err.WithHint("see `%s --help`", c.Command.HelpName)
}

// main runs one command line and returns the exit status.
func (s *session) main(args []string) int {
	defer s.close()
	app := s.app()
	line := arrange(app, args[1:])
	s.kind, s.format, s.verbose = strings.Join(line.command, "."), line.format, line.verbose
	err := app.RunContext(s.ctx, append(args[:1:1], line.args...))
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errGate):
		return exitGate
	}
	shown := envelope.Describe(err)
	s.report(shown)
	if shown.Code == fault.Usage || shown.Code == fault.ConfigInvalid {
		return exitUsage
	}
	return exitFailed
}

// report prints a failure. If that fails too, the exit status still tells.
func (s *session) report(err *fault.Error) {
	if s.format == "json" {
		if !s.printed {
			_ = envelope.New(s.kind, nil, err).Write(s.stdout)
		}
		return
	}
	page := render.NewPage(wantsColour(s.stderr))
	first, rest, _ := strings.Cut(err.Message, "\n")
	page.Line("%s %s %s", render.Red.Of("error:"), first, render.Dim.Of("["+string(err.Code)+"]"))
	for _, more := range []string{rest, err.Hint} {
		if more != "" {
			page.Block("  ", more, 0)
		}
	}
	_, _ = page.WriteTo(s.stderr)
}
