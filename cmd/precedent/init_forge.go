package main

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"precedent/internal/config"
)

// firstForge returns the [[forge]] that the flags begin to describe, or one with no Kind.
// A terminal is asked for what they leave out. With none of the flags nothing is
// asked, so that a script which runs in a terminal is never held up.
func (s *session) firstForge(c *cli.Context) (f config.Forge, err error) {
	f = config.Forge{Kind: c.String("forge"), URL: c.String("forge-url"), Name: c.String("forge-name"), TokenEnv: c.String("forge-token-env")}
	if !c.IsSet("forge") && f.URL+f.Name+f.TokenEnv == "" {
		return f, nil
	}
	asks := (f.Kind == "" || f.URL == "") && isTerminal(s.stdin)
	fill := func(value *string, question, usual string) {
		if *value == "" && asks && err == nil {
			if usual != "" {
				question += " [" + usual + "]"
			}
			*value, err = s.ask(question + " ")
		}
		*value = cmp.Or(*value, usual)
	}
	fill(&f.Kind, "Which kind of forge is it: gitlab, or gitea for Forgejo too?", "")
	if f.Kind = strings.ToLower(f.Kind); f.Kind == "forgejo" {
		f.Kind = config.KindGitea
	}
	if err == nil && f.Kind != config.KindGitLab && f.Kind != config.KindGitea {
		return f, misuse(c, "--forge must be gitlab or gitea", "")
	}
	// The address has no default, as the token will be sent there.
	fill(&f.URL, "What is the address of its pages, such as https://git.example.com?", "")
	if err == nil && f.URL == "" {
		return f, misuse(c, "--forge needs --forge-url, such as https://git.example.com", "")
	}
	fill(&f.Name, "Its repos will be NAME/group/project. Which NAME?", f.Kind)
	fill(&f.TokenEnv, "Which variable of the environment will hold its token?", strings.ToUpper(f.Kind)+"_TOKEN")
	return f, err
}
