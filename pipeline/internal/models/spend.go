package models

import (
	"cmp"
	"context"
	"math"
	"time"

	"precedent/internal/fault"
	"precedent/internal/money"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/provider"
	"precedent/store"
)

// Purpose is why a provider is called. Each has its own account in the ledger,
// so that none can use up another's ceiling.
type Purpose string

// The ledger stores these names.
const (
	Review Purpose = "review"
	Recall Purpose = "recall"
	Write  Purpose = "write"
	Bulk   Purpose = "bulk"
	Rules  Purpose = "rules"
)

// Account is the prices and ceilings of one purpose.
type Account struct {
	purpose Purpose
	// Prices are per million tokens.
	inputUSD, outputUSD  float64
	MaxUSD, MaxUSDOfRepo float64
	// setting names the ceiling, for hints.
	setting string
}

// ChatAccount is an account at the chat model's prices, with a ceiling of its
// own. setting names that ceiling in hints.
func (m *Models) ChatAccount(purpose Purpose, maxUSD float64, setting string) Account {
	cfg := m.cfg.Review
	return Account{purpose: purpose, inputUSD: cfg.USDPerMillionInputTokens, outputUSD: cfg.USDPerMillionOutputTokens, MaxUSD: maxUSD, setting: setting}
}

// Account returns the prices and ceilings that the settings give a purpose.
func (m *Models) Account(purpose Purpose) Account {
	embedding := m.cfg.Embedding
	switch purpose {
	case Review:
		return m.ChatAccount(purpose, m.cfg.Review.MaxUSDPerDay, "review.max_usd_per_day")
	case Rules:
		return m.ChatAccount(purpose, m.cfg.Rules.MaxUSDPerDay, "rules.max_usd_per_day")
	case Recall:
		return Account{purpose: purpose, inputUSD: m.embeddingPrice(), MaxUSD: embedding.RecallMaxUSDPerDay, setting: "embedding.recall_max_usd_per_day"}
	case Write:
		return Account{purpose: purpose, inputUSD: m.embeddingPrice(), MaxUSD: embedding.WriteMaxUSDPerDay, setting: "embedding.write_max_usd_per_day"}
	}
	// Without a catalog there is no bulk work, and so no ceiling to show.
	var entry admission.Entry
	if !embedding.Local() {
		entry, _ = m.CatalogEntry()
	}
	return bulkAccount(entry)
}

func bulkAccount(entry admission.Entry) Account {
	return Account{
		purpose: Bulk, inputUSD: entry.USDPerMillionTokens,
		MaxUSD: entry.MaxUSDPerDay, MaxUSDOfRepo: entry.MaxUSDPerRepoPerDay, setting: "max_usd_per_day in the catalog",
	}
}

// embeddingPrice is 0 when nothing states one; tokens are counted all the same.
func (m *Models) embeddingPrice() float64 {
	if price := m.cfg.Embedding.USDPerMillionTokens; price > 0 || !m.cfg.Indexing.Enabled {
		return price
	}
	return m.Account(Bulk).inputUSD
}

func (a Account) cost(tokens provider.Tokens) store.Cost {
	micro := float64(tokens.Input)*a.inputUSD + float64(tokens.Output)*a.outputUSD
	// Rounding sheds the binary noise, so that sums in the ledger are exact.
	return store.Cost{InputTokens: int64(tokens.Input), OutputTokens: int64(tokens.Output), USD: math.Round(micro*1e6) / 1e12}
}

const (
	// settleWithin bounds the recording of a call's real cost, which outlives a cancellation.
	settleWithin = 5 * time.Second
	// crowdedPause is the wait for other calls' reservations to settle.
	crowdedPause = 5 * time.Second
)

// meter sets a call's worst-case cost aside before it is made, and corrects that
// when the provider reports its usage. With no store there is no ledger.
func (m *Models) meter(repo store.Repo, a Account) provider.Meter {
	if m.store == nil {
		return nil
	}
	budget := store.Budget{Purpose: string(a.purpose), RepoID: repo.ID, MaxUSD: a.MaxUSD, MaxUSDOfRepo: a.MaxUSDOfRepo}
	return func(ctx context.Context, bound provider.Tokens) (func(provider.Tokens), error) {
		deadline, _ := ctx.Deadline()
		reservation, err := m.store.Reserve(ctx, budget, a.cost(bound), time.Until(deadline)+settleWithin)
		if err != nil {
			return nil, store.Classify(err)
		}
		if !reservation.Granted {
			return nil, a.refusal(repo, reservation, a.cost(bound).USD)
		}
		return func(used provider.Tokens) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleWithin)
			defer cancel()
			if err := m.store.Settle(ctx, reservation, a.cost(used)); err != nil {
				m.log.Warn("a call stays charged at its upper bound", "purpose", a.purpose, "code", fault.From(store.Classify(err)).Code)
			}
		}, nil
	}
}

func (a Account) refusal(repo store.Repo, r store.Reservation, need float64) *fault.Error {
	whose, ceiling, setting := "the", a.MaxUSD, a.setting
	if r.RepoShare {
		whose, ceiling, setting = repo.Name+"'s share of the", a.MaxUSDOfRepo, "max_usd_per_repo_per_day in the catalog"
	}
	const mend = "raise %s, then restart any workers and run the command again"
	limit := whose + " daily ceiling on " + string(a.purpose) + " spending, " + money.Dollars(ceiling)
	switch tomorrow := time.Now().Add(r.DayLeft); {
	case r.Crowded:
		return fault.New(fault.CeilingReached, "calls in flight hold what is left of %s", limit).
			Until(time.Now().Add(min(crowdedPause, r.DayLeft)))
	case need > ceiling:
		return fault.New(fault.CeilingReached, "one call may cost %s, which is above %s", money.Dollars(need), limit).
			WithHint(mend, setting).Until(tomorrow)
	default:
		return fault.New(fault.CeilingReached, "the next call could pass %s, so the work is paused until 00:00 UTC", limit).
			WithHint("to go on sooner, "+mend, setting).Until(tomorrow)
	}
}

// EstimateEmbedding gives the likely tokens and cost of embedding texts in
// bulk, and sends nothing. The cost is 0 where no price is stated.
func (m *Models) EstimateEmbedding(texts []scrub.Text) (tokens int64, usd float64) {
	seen := make(map[scrub.Text]bool, len(texts))
	for _, text := range texts {
		if !seen[text] {
			seen[text] = true
			tokens += int64(lexical.Tokens(text.Truncate(embed.MaxInputBytes).String()))
		}
	}
	if m.cfg.Embedding.Local() {
		return tokens, 0
	}
	return tokens, float64(tokens) / 1e6 * cmp.Or(m.Account(Bulk).inputUSD, m.cfg.Embedding.USDPerMillionTokens)
}
