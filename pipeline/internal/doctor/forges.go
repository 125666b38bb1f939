package doctor

import (
	"cmp"
	"context"

	"precedent/internal/config"
	"precedent/internal/repo"
	"precedent/internal/scrub"
)

// forgeProbes has one for each forge. Only its own forge is asked about the named repo, which may be "".
func (d Doctor) forgeProbes(name string) (probes []probe) {
	for _, f := range d.Config.AllForges() {
		mine := ""
		if repo.Forge(name) == f.Name {
			mine = name
		}
		if f.Name == "" {
			probes = append(probes, probe{"github", func(ctx context.Context) (Check, error) { return d.probeGitHub(ctx, f, mine) }})
		} else {
			probes = append(probes, probe{"forge " + f.Name, func(ctx context.Context) (Check, error) { return d.probeForge(ctx, f, mine) }})
		}
	}
	if _, err := d.Config.ForgeOf(name); err != nil {
		probes = append(probes, probe{"forge " + repo.Forge(name), func(context.Context) (Check, error) { return Check{}, err }})
	}
	return probes
}

func (d Doctor) probeGitHub(ctx context.Context, f config.Forge, name string) (Check, error) {
	cfg := d.Config.GitHub
	anonymous := Check{
		Status: Unused, Detail: "no token, so only public repos can be read, and nothing posted",
		Hint: "set GITHUB_TOKEN; with the gh tool: export GITHUB_TOKEN=$(gh auth token)",
	}
	signedIn := f.Token() != "" || cfg.AppID != 0
	// A token may be in the environment for other programs, so alone it turns nothing on.
	if name == "" && cfg.APIURL == "" && cfg.AppID == 0 && len(cfg.Repos) == 0 {
		if signedIn {
			return Check{Status: Unused, Detail: "GITHUB_TOKEN is set, and was not tried", Hint: "to try it: precedent doctor --repo OWNER/NAME"}, nil
		}
		return anonymous, nil
	}
	anonymous.Status = Limited
	return d.contact(ctx, f, name, signedIn, anonymous)
}

func (d Doctor) probeForge(ctx context.Context, f config.Forge, name string) (Check, error) {
	anonymous := Check{Status: Limited, Detail: f.TokenEnv + " is not set", Hint: "set it to a token of " + f.URL}
	if f.TokenEnv == "" {
		anonymous.Detail, anonymous.Hint = "no token", "name the variable that holds one in "+f.Setting("token_env")
	}
	if f.Kind == config.KindGitLab {
		anonymous.Detail += ", so no review history can be read, and nothing posted"
	} else {
		anonymous.Detail += ", so only public repos can be read, and nothing posted"
	}
	check, err := d.contact(ctx, f, name, f.Token() != "", anonymous)
	if f.WebhookSecretEnv != "" && f.WebhookSecret() == "" {
		check.Status = Limited
		check.Detail += "\n" + f.WebhookSecretEnv + " is not set, so `precedent serve` refuses this forge's webhooks"
		check.Hint = cmp.Or(check.Hint, "set it to the secret of the webhook that leads to /webhooks/"+f.Name)
	}
	return check, err
}

// contact tries the credentials if there are any, and then the repo if one is named.
func (d Doctor) contact(ctx context.Context, f config.Forge, name string, signedIn bool, anonymous Check) (Check, error) {
	client, err := d.Forge(f)
	if err != nil {
		return Check{}, err
	}
	check := anonymous
	if signedIn {
		login, err := client.Probe(ctx)
		if err != nil {
			return Check{}, err
		}
		check = healthy("signed in as %s", scrub.Clean(cmp.Or(login, "an installation or a workflow")))
	}
	if name != "" {
		_, err = client.Resolve(ctx, name, "")
		check.Detail += "; " + name + " can be read"
	}
	return check, err
}
