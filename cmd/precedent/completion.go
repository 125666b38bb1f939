package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"
)

// The scripts list the commands and flags themselves. Asking the binary at each
// Tab would run it on a half-typed line, which might be a purge.
var completions = map[string]func([]menu) string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}

func (s *session) completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the script that completes commands in a shell",
		ArgsUsage: "bash|zsh|fish",
		Description: "bash, in ~/.bashrc:                  eval \"$(precedent completion bash)\"\n" +
			"zsh, in ~/.zshrc after compinit:     eval \"$(precedent completion zsh)\"\n" +
			"fish, in ~/.config/fish/config.fish: precedent completion fish | source",
		Action: func(c *cli.Context) error {
			write, known := completions[c.Args().First()]
			if !known || c.NArg() != 1 {
				return usageError(c, errors.New("name one shell: bash, zsh or fish"), false)
			}
			script := write(menus("precedent", c.App.Commands, c.App.Flags))
			if s.format == "json" {
				return s.print(map[string]string{"script": script}, nil, nil)
			}
			_, err := io.WriteString(s.stdout, script)
			return err
		},
	}
}

// menu is what may follow a command, such as "precedent db".
type menu struct {
	path            string
	commands, flags []choice
}

type choice struct{ word, help string }

func menus(path string, commands []*cli.Command, flags []cli.Flag) []menu {
	top := menu{path: path}
	for _, flag := range flags {
		if doc, ok := flag.(cli.DocGenerationFlag); ok && flag != cli.HelpFlag {
			top.flags = append(top.flags, choice{"--" + flag.Names()[0], strings.ReplaceAll(doc.GetUsage(), "`", "")})
		}
	}
	top.flags = append(top.flags, choice{"--help", "show help"})
	var below []menu
	for _, cmd := range commands {
		if !cmd.Hidden && cmd.Name != "help" {
			top.commands = append(top.commands, choice{cmd.Name, cmd.Usage})
			below = append(below, menus(path+" "+cmd.Name, cmd.Subcommands, cmd.Flags)...)
		}
	}
	return append([]menu{top}, below...)
}

// eachMenu formats every menu with its path, its commands and its flags.
func eachMenu(all []menu, format string, spell func(choice) string) string {
	list := func(choices []choice) string {
		words := make([]string, len(choices))
		for i, c := range choices {
			words[i] = spell(c)
		}
		return strings.Join(words, " ")
	}
	var out strings.Builder
	for _, m := range all {
		fmt.Fprintf(&out, format, m.path, list(m.commands), list(m.flags))
	}
	return out.String()
}

// singleQuoted is safe in all three shells, which differ only on backslashes.
func singleQuoted(s string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(s) + "'"
}

func bashCompletion(all []menu) string {
	return `_precedent_menu() {
	case $1 in
` + eachMenu(all, "\t'%s') commands='%s' flags='%s' ;;\n", func(c choice) string { return c.word }) + `	*) return 1 ;;
	esac
}
_precedent() {
	local at=precedent word commands flags typed=${COMP_WORDS[COMP_CWORD]}
	_precedent_menu "$at"
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if _precedent_menu "$at $word"; then at="$at $word"; fi
	done
	case $typed in -*) commands=$flags ;; esac
	COMPREPLY=($(compgen -W "$commands" -- "$typed"))
}
complete -o default -F _precedent precedent
`
}

func zshCompletion(all []menu) string {
	return `#compdef precedent
_precedent_menu() {
	case $1 in
` + eachMenu(all, "\t'%s') subcommands=(%s) flags=(%s) ;;\n", func(c choice) string { return singleQuoted(c.word + ":" + c.help) }) + `	*) return 1 ;;
	esac
}
_precedent() {
	local at=precedent word
	local -a subcommands flags
	_precedent_menu $at
	for word in ${words[2,CURRENT-1]}; do
		if _precedent_menu "$at $word"; then at="$at $word"; fi
	done
	if [[ $PREFIX == -* ]]; then
		_describe flag flags
	elif (( $#subcommands )); then
		_describe command subcommands
	else
		_files
	fi
}
# As a file on fpath, this is itself the first call.
if [[ $funcstack[1] == _precedent ]]; then _precedent "$@"; else compdef _precedent precedent; fi
`
}

func fishCompletion(all []menu) string {
	return `function __precedent_menu --argument-names at typed
	set -l commands
	set -l flags
	switch $at
` + eachMenu(all, "\tcase '%s'\n\t\tset commands %s\n\t\tset flags %s\n", func(c choice) string { return singleQuoted(c.word + "\t" + c.help) }) + `	case '*'
		return 1
	end
	if string match -q -- '-*' "$typed"
		printf '%s\n' $flags
	else if set -q commands[1]
		printf '%s\n' $commands
	else
		__fish_complete_path "$typed"
	end
	return 0
end
function __precedent
	set -l at precedent
	for word in (commandline -opc)[2..-1]
		__precedent_menu "$at $word" - >/dev/null; and set at "$at $word"
	end
	__precedent_menu $at (commandline -ct)
end
complete -c precedent -f -a '(__precedent)'
`
}
