package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/pipeline"
)

const hintNameRepo = "give --repo a name, or set one for this checkout: git config precedent.repo REPO"

func explainRepoFlag(cmd *cli.Command) {
	for _, flag := range cmd.Flags {
		if f, ok := flag.(*cli.StringFlag); ok && f.Name == "repo" {
			f.Usage += ": owner/name, forge/group/project, or . for this checkout's"
		}
	}
}

// resolveRepoFlag puts a name in place of a --repo that is "." or an address, before any command reads it.
func (s *session) resolveRepoFlag(c *cli.Context) (err error) {
	given := c.String("repo")
	isCheckout := given == "." || given == "./"
	if !isCheckout && !strings.Contains(given, ":") {
		return nil
	}
	if err := s.load(); err != nil {
		return err
	}
	if isCheckout {
		dir := "."
		// One checkout's code must not be indexed under the name of another.
		if c.Command.Name == "index" {
			dir = cmp.Or(c.Args().First(), dir)
		}
		// A fork's pull requests, and so its reviews, are upstream.
		s.named, err = s.repoOfCheckout(dir, "upstream", "origin")
	} else {
		s.named, err = s.cfg.Sites().Locate(given)
	}
	if err != nil {
		return err
	}
	if s.named.Stray != "" {
		s.offForge = repo.OffForge(s.named.Name, s.named.Stray)
	}
	return c.Set("repo", s.named.Name)
}

func repoOfCodeFlag() cli.Flag {
	return &cli.StringFlag{Name: "repo", Usage: "the `REPO`", DefaultText: "the checkout's origin"}
}

// repoOfCode returns --repo, or else the origin of the checkout that holds dir.
func (s *session) repoOfCode(c *cli.Context, dir string) (name string, err error) {
	if c.IsSet("repo") {
		if name = c.String("repo"); name == "" {
			return "", misuse(c, "--repo is empty", "")
		}
		return name, nil
	}
	if err := s.load(); err != nil {
		return "", err
	}
	s.named, err = s.repoOfCheckout(dir, "origin", "upstream")
	return s.named.Name, err
}

// repoOfCheckout takes git's setting precedent.repo, or else the first of the
// preferred remotes that is on a forge, or else the one repo that the others name.
func (s *session) repoOfCheckout(dir string, preferred ...string) (repo.Place, error) {
	unknown := func(format string, args ...any) *fault.Error {
		return fault.New(fault.Usage, "cannot tell which repo this is: "+format, args...).WithHint(hintNameRepo)
	}
	addresses, chosen, err := pipeline.RemotesOf(s.ctx, dir)
	switch {
	case fault.Is(err, fault.GitFailed):
		return repo.Place{}, unknown("%s", fault.From(err).Message).WithHint("run this in a git checkout, or name the repo with --repo REPO")
	case err != nil:
		return repo.Place{}, err
	case chosen != "":
		name, err := repo.Name(chosen)
		if err != nil {
			return repo.Place{}, unknown("git's setting precedent.repo is not owner/name or forge/group/project")
		}
		return repo.Place{Name: name}, nil
	}
	why := unknown("the checkout has no remote")
	places := map[string]repo.Place{}
	remotes := slices.Sorted(maps.Keys(addresses))
	for _, remote := range remotes {
		if place, err := s.locateRemote(addresses[remote]); err != nil {
			why = unknown("remote %s: %v", remote, err)
		} else {
			places[remote] = place
		}
	}
	for _, remote := range preferred {
		if place, ok := places[remote]; ok {
			if origin, ok := places["origin"]; ok && origin.Name != place.Name {
				s.note("Using %s, of the remote %s. For origin's: git config precedent.repo %s", place.Name, remote, origin.Name)
			}
			return place, nil
		}
	}
	var names []string
	var only repo.Place
	for _, remote := range remotes {
		if place, ok := places[remote]; ok && !slices.Contains(names, place.Name) {
			names, only = append(names, place.Name), place
		}
	}
	switch len(names) {
	case 0:
		return only, why
	case 1:
		return only, nil
	}
	return repo.Place{}, unknown("no remote is called origin or upstream, and the others name %s", strings.Join(names, ", "))
}

// locateRemote reads a remote as it is written, unless only git's rewriting of it leads to a forge.
func (s *session) locateRemote(addresses []string) (repo.Place, error) {
	sites := s.cfg.Sites()
	place, err := sites.Locate(addresses[0])
	if err == nil && place.Stray == "" {
		return place, nil
	}
	rewritten, failed := sites.Locate(addresses[1])
	// A two-part name stays as it is, as data may be stored under it.
	if failed == nil && rewritten.Stray == "" && (err != nil || rewritten.Name == place.Name || repo.Forge(rewritten.Name) != "") {
		return rewritten, nil
	}
	return place, err
}

// noteFormerName points at what was stored for a checkout before its forge was configured.
// It is not used unasked, as that name may as well be another repo's, on GitHub.
func (s *session) noteFormerName() {
	if s.named.Short == "" || s.named.Short == s.named.Name {
		return
	}
	if _, err := s.store.Repo(s.ctx, s.named.Name); err == nil {
		return
	}
	if _, err := s.store.Repo(s.ctx, s.named.Short); err == nil {
		s.note("Nothing is stored for %s yet, but something is for %s. If that is the same repo, bring its history over:\n"+
			"  precedent export --repo %[2]s | precedent backfill --from - --repo %[1]s", s.named.Name, s.named.Short)
	}
}

// note tells a person something beside the command's result.
func (s *session) note(format string, args ...any) {
	_, _ = fmt.Fprintf(s.stderr, format+"\n", args...)
}
