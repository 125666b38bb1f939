package pipeline

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/provider"
	"precedent/store"
)

// purpose is why a provider is called. Each has its own account in the ledger,
// so that none can use up another's ceiling.
type purpose string

// The ledger stores these names.
const (
	purposeReview purpose = "review"
	purposeRecall purpose = "recall"
	purposeWrite  purpose = "write"
	purposeBulk   purpose = "bulk"
)

// account is the prices and ceilings of one purpose.
type account struct {
	purpose purpose
	// Prices are per million tokens.
	inputUSD, outputUSD  float64
	maxUSD, maxUSDOfRepo float64
	// setting names the ceiling, for hints.
	setting string
}

func (p *Pipeline) account(purpose purpose) account {
	review, embedding := p.cfg.Review, p.cfg.Embedding
	switch purpose {
	case purposeReview:
		return account{
			purpose: purpose, inputUSD: review.USDPerMillionInputTokens, outputUSD: review.USDPerMillionOutputTokens,
			maxUSD: review.MaxUSDPerDay, setting: "review.max_usd_per_day",
		}
	case purposeRecall:
		return account{purpose: purpose, inputUSD: p.embeddingPrice(), maxUSD: embedding.RecallMaxUSDPerDay, setting: "embedding.recall_max_usd_per_day"}
	case purposeWrite:
		return account{purpose: purpose, inputUSD: p.embeddingPrice(), maxUSD: embedding.WriteMaxUSDPerDay, setting: "embedding.write_max_usd_per_day"}
	}
	// Without a catalog there is no bulk work, and so no ceiling to show.
	var entry admission.Entry
	if !embedding.Local() {
		entry, _ = p.catalogEntry()
	}
	return bulkAccount(entry)
}

func bulkAccount(entry admission.Entry) account {
	return account{
		purpose: purposeBulk, inputUSD: entry.USDPerMillionTokens,
		maxUSD: entry.MaxUSDPerDay, maxUSDOfRepo: entry.MaxUSDPerRepoPerDay, setting: "max_usd_per_day in the catalog",
	}
}

// embeddingPrice is 0 when nothing states one; tokens are counted all the same.
func (p *Pipeline) embeddingPrice() float64 {
	if price := p.cfg.Embedding.USDPerMillionTokens; price > 0 || !p.cfg.Indexing.Enabled {
		return price
	}
	return p.account(purposeBulk).inputUSD
}

func (a account) cost(tokens provider.Tokens) store.Cost {
	micro := float64(tokens.Input)*a.inputUSD + float64(tokens.Output)*a.outputUSD
	// Rounding sheds the binary noise, so that sums in the ledger are exact.
	return store.Cost{InputTokens: int64(tokens.Input), OutputTokens: int64(tokens.Output), USD: math.Round(micro*1e6) / 1e12}
}

const (
	// settleWithin bounds the one step that no cancellation cuts short.
	settleWithin = 5 * time.Second
	// crowdedPause is the wait for other calls' reservations to settle.
	crowdedPause = 5 * time.Second
)

// meter charges a repo's calls to the account. With no store there is no ledger.
func (p *Pipeline) meter(repo store.Repo, a account) provider.Meter {
	if p.store == nil {
		return nil
	}
	budget := store.Budget{Purpose: string(a.purpose), RepoID: repo.ID, MaxUSD: a.maxUSD, MaxUSDOfRepo: a.maxUSDOfRepo}
	return func(ctx context.Context, bound provider.Tokens) (func(provider.Tokens), error) {
		deadline, _ := ctx.Deadline()
		reservation, err := p.store.Reserve(ctx, budget, a.cost(bound), time.Until(deadline)+settleWithin)
		if err != nil {
			return nil, err
		}
		if !reservation.Granted {
			return nil, a.refusal(repo, reservation, a.cost(bound).USD)
		}
		return func(used provider.Tokens) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleWithin)
			defer cancel()
			if err := p.store.Settle(ctx, reservation, a.cost(used)); err != nil {
				p.log.Warn("a call stays charged at its upper bound", "purpose", a.purpose, "code", fault.From(store.Classify(err)).Code)
			}
		}, nil
	}
}

func (a account) refusal(repo store.Repo, r store.Reservation, need float64) *fault.Error {
	whose, ceiling, setting := "the", a.maxUSD, a.setting
	if r.RepoShare {
		whose, ceiling, setting = repo.Name+"'s share of the", a.maxUSDOfRepo, "max_usd_per_repo_per_day in the catalog"
	}
	const mend = "raise %s, then restart any workers and run the command again"
	limit := whose + " daily ceiling on " + string(a.purpose) + " spending, " + dollars(ceiling)
	switch tomorrow := time.Now().Add(r.DayLeft); {
	case r.Crowded:
		return fault.New(fault.CeilingReached, "calls in flight hold what is left of %s", limit).
			Until(time.Now().Add(min(crowdedPause, r.DayLeft)))
	case need > ceiling:
		return fault.New(fault.CeilingReached, "one call may cost %s, which is above %s", dollars(need), limit).
			WithHint(mend, setting).Until(tomorrow)
	default:
		return fault.New(fault.CeilingReached, "the next call could pass %s, so the work is paused until 00:00 UTC", limit).
			WithHint("to go on sooner, "+mend, setting).Until(tomorrow)
	}
}

// dollars shows cents, and more only where an amount has more.
func dollars(usd float64) string {
	if usd == math.Round(usd*100)/100 {
		return "$" + strconv.FormatFloat(usd, 'f', 2, 64)
	}
	return "$" + strconv.FormatFloat(usd, 'f', -1, 64)
}

// estimateEmbedding gives the likely tokens and cost of embedding texts in
// bulk, and sends nothing. The cost is 0 where no price is stated.
func (p *Pipeline) estimateEmbedding(texts []scrub.Text) (tokens int64, usd float64) {
	seen := make(map[scrub.Text]bool, len(texts))
	for _, text := range texts {
		if !seen[text] {
			seen[text] = true
			tokens += int64(lexical.Tokens(text.Truncate(embed.MaxInputBytes).String()))
		}
	}
	if p.cfg.Embedding.Local() {
		return tokens, 0
	}
	return tokens, float64(tokens) / 1e6 * cmp.Or(p.account(purposeBulk).inputUSD, p.cfg.Embedding.USDPerMillionTokens)
}

// SpendByDay returns what each purpose cost on each of the last days, oldest first.
func (p *Pipeline) SpendByDay(ctx context.Context, days int) ([]store.Spend, error) {
	return p.store.SpendByDay(ctx, days)
}
