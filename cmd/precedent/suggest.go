package main

import (
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"
)

// unknownWord refuses the first argument, which may be a mistyped command.
func unknownWord(c *cli.Context, problem string) error {
	typed := c.Args().First()
	var names []string
	for _, cmd := range c.Command.VisibleCommands() {
		names = append(names, cmd.Name)
	}
	meant := nearest(typed, names)
	if meant != "" {
		meant = c.Command.HelpName + " " + meant
	} else if flag := nearest(typed, flagNames(c.Command.Flags)); flag != "" {
		meant = "--" + flag
	}
	return misuse(c, problem+" "+typed, meant)
}

func unknownFlag(c *cli.Context, typed string) error {
	meant := nearest(typed, flagNames(c.Command.Flags))
	if meant != "" {
		meant = "--" + meant
	}
	dashes := "--"[:min(len(typed), 2)]
	return misuse(c, "unknown flag "+dashes+typed, meant)
}

func flagNames(flags []cli.Flag) (names []string) {
	for _, flag := range flags {
		names = append(names, flag.Names()...)
	}
	return names
}

// nearest returns the name that was probably meant, or "" if none is close.
func nearest(typed string, names []string) (best string) {
	// The last two are Winkler's own: a shared start of up to 4 letters counts extra.
	const closeEnough, boostFrom, prefixLen = 0.8, 0.7, 4
	most := closeEnough
	for _, name := range names {
		if score := smetrics.JaroWinkler(strings.ToLower(typed), name, boostFrom, prefixLen); score > most && len(name) > 1 {
			best, most = name, score
		}
	}
	return best
}
