package config

import "github.com/pelletier/go-toml/v2"

// Rules says whether a model helps to learn the team's rules.
type Rules struct {
	// Distil has the model of [review] judge threads and word rules. Scrubbed comments then leave the machine.
	Distil       bool    `toml:"distil"`
	MaxUSDPerDay float64 `toml:"max_usd_per_day"`
}

// validate takes the text of the file, as a price that is left out is not a price of 0.
func (r Rules) validate(review Review, text string) error {
	var given struct {
		Review struct {
			Input  *float64 `toml:"usd_per_million_input_tokens"`
			Output *float64 `toml:"usd_per_million_output_tokens"`
		} `toml:"review"`
	}
	_ = toml.Unmarshal([]byte(text), &given) // It has been decoded once already.
	free := review.USDPerMillionInputTokens == 0 && review.USDPerMillionOutputTokens == 0
	switch {
	case !r.Distil:
	case review.Model == "":
		return invalid("rules.distil", "needs a model").WithHint("set review.model, or turn distil off")
	case given.Review.Input == nil || given.Review.Output == nil:
		return invalid("rules.max_usd_per_day", "is required with distil, and cannot hold without the model's prices").
			WithHint("set it, with review.usd_per_million_input_tokens and review.usd_per_million_output_tokens; or set both prices to 0 for a model that costs nothing")
	case !free && r.MaxUSDPerDay == 0:
		return invalid("rules.max_usd_per_day", "is required with distil").WithHint("set it to the most that learning may spend in a day")
	}
	return checkUSD("rules.max_usd_per_day", r.MaxUSDPerDay)
}
