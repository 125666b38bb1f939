package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// commandLine is a command line in the order that urfave/cli needs.
type commandLine struct {
	args    []string
	command []string
	// The common flags are read here, as even a usage error must obey them.
	format  string
	verbose bool
}

// arrange lets flags stand anywhere: it puts the command first, then the flags,
// then "--" and the arguments.
func arrange(app *cli.App, args []string) commandLine {
	line := commandLine{format: "text"}
	commands, known := app.Commands, app.Flags
	var flags, operands []string
	// mistyped is set if a word stands where only a command can. An unknown flag before it may own it, as its value.
	mistyped, takesOperands, flagsKnown := false, false, true
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			operands = append(operands, args[i+1:]...)
			break
		}
		if arg == "-" || !strings.HasPrefix(arg, "-") {
			if at := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(arg) }); at >= 0 && len(operands) == 0 {
				line.command = append(line.command, commands[at].Name)
				takesOperands = commands[at].ArgsUsage != ""
				commands, known = commands[at].Subcommands, commands[at].Flags
			} else {
				mistyped = mistyped || len(commands) > 0 && len(operands) == 0 && !takesOperands && flagsKnown && arg != "help" && arg != "h"
				operands = append(operands, arg)
			}
			continue
		}
		flags = append(flags, arg)
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		flagsKnown = flagsKnown && slices.Contains(flagNames(known), name)
		if !hasValue && takesValue(known, name) {
			if i++; i == len(args) {
				// The parser reports the missing value, if nothing follows the flag.
				operands, mistyped = nil, false
				break
			}
			value = args[i]
			flags = append(flags, value)
		}
		switch name {
		case "o", "output":
			line.format = value
		case "verbose":
			line.verbose = value != "false"
		}
	}
	if mistyped {
		// The flags are those of the command that was meant, and would be blamed first.
		flags = nil
	}
	if len(operands) > 0 {
		flags = append(flags, "--")
	}
	line.args = slices.Concat(line.command, flags, operands)
	return line
}

func takesValue(flags []cli.Flag, name string) bool {
	return slices.ContainsFunc(flags, func(f cli.Flag) bool {
		doc, ok := f.(cli.DocGenerationFlag)
		return ok && doc.TakesValue() && slices.Contains(f.Names(), name)
	})
}
