package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"precedent/internal/fault"
	"precedent/internal/money"
	"precedent/pipeline"
	"precedent/store"
)

// Status adds the state of the installation.
func Status(p *Page, s pipeline.Status) {
	if s.Embedding.Enabled {
		p.Line("%s on, with %s", Bold.Of("Memory:"), s.Embedding.Space)
	} else {
		p.Line("%s off; set enabled = true under [embedding] to turn it on", Bold.Of("Memory:"))
	}
	admissionState(p, s.Admission)
	p.Line("")
	if len(s.Repos) == 0 {
		p.Line("No repos yet; `precedent backfill` imports a history.")
	}
	for _, repo := range s.Repos {
		repoState(p, repo, s.Embedding.Enabled)
	}
	p.Line("")
	queueState(p, s.Queues, s.Workers)
	if len(s.PausedQueues) > 0 {
		p.Line("%s %s; resume under Jobs, Queues on the web page", Yellow.Of("Paused:"), strings.Join(s.PausedQueues, ", "))
	}
	p.Line("")
	spendState(p, s.Spend)
}

func admissionState(p *Page, a pipeline.AdmissionStatus) {
	state := a.State
	switch {
	case state == "not_needed":
		state = "needs no admission, as nothing leaves this machine"
	case state == "admitted" && len(a.Repos) > 0:
		state += " by " + a.Mode + ", for " + strings.Join(a.Repos, ", ")
	case state == "admitted":
		state += " by " + a.Mode
	}
	p.Line("%s %s", Bold.Of("Bulk embedding:"), state)
	if a.State != "off" {
		p.cause(a.Error)
	}
}

func repoState(p *Page, r pipeline.RepoStatus, memoryOn bool) {
	p.Line("%s  %s, %s", Bold.Of(r.Name), Count(r.Findings, "finding"), Count(r.Vectors, "vector"))
	for _, space := range slices.Sorted(maps.Keys(r.VectorsBySpace)) {
		switch n := Count(r.VectorsBySpace[space], "vector"); {
		case space == r.Space || space == r.MovingTo:
		case memoryOn && r.MovingTo == "":
			p.Line("  %s of %s, not in use; `precedent reembed` moves them", n, space)
		default:
			p.Line("  %s of %s, not in use", n, space)
		}
	}
	if r.MovingTo != "" {
		p.Line("  moving to %s, which has %s; %s serves until then", r.MovingTo, Count(r.VectorsBySpace[r.MovingTo], "vector"), r.Space)
	}
	if r.VectorsOwed > 0 {
		p.Line("  %s waiting for a vector", Count(r.VectorsOwed, "new finding"))
	}
	if r.BulkUSDToday > 0 {
		p.Line("  %s of bulk spending today", money.Dollars(r.BulkUSDToday))
	}
	for _, task := range r.Tasks {
		p.Line("  %s", Task(task))
	}
	for _, lease := range r.Leases {
		p.Line("  lease %s, held by %s", lease.Name, lease.Holder)
	}
	p.cause(r.LastError)
}

// Task words a task's state, with each count of its progress that is not zero.
func Task(task store.Task) string {
	line := task.Kind + " " + string(task.Status)
	if task.ResumeAt != nil {
		line += " until " + task.ResumeAt.UTC().Round(time.Minute).Format("2006-01-02 15:04 UTC")
	}
	var progress map[string]any
	_ = json.Unmarshal(task.Progress, &progress) // what cannot be read is not shown
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(progress)) {
		if n, _ := progress[name].(float64); n != 0 {
			noun := strings.ReplaceAll(name, "_", " ")
			if n == 1 {
				noun = strings.TrimSuffix(noun, "s")
			}
			counts = append(counts, fmt.Sprintf("%.0f %s", n, noun))
		}
	}
	if len(counts) > 0 {
		line += ": " + strings.Join(counts, ", ")
	}
	return line
}

func queueState(p *Page, queues []store.QueueLoad, workers []store.LiveWorker) {
	rows := [][]string{{"Queue", "Waiting", "Oldest", "Running", "Oldest", "Deferred"}}
	for _, q := range queues {
		if q.Waiting+q.Running+q.Deferred > 0 {
			rows = append(rows, []string{
				q.Name, fmt.Sprint(q.Waiting), oldest(q.Waiting, q.OldestWaitingSeconds),
				fmt.Sprint(q.Running), oldest(q.Running, q.OldestRunningSeconds), fmt.Sprint(q.Deferred),
			})
		}
	}
	if len(rows) > 1 {
		p.Table(rows)
	} else {
		p.Line("%s none", Bold.Of("Jobs:"))
	}
	switch {
	case len(workers) > 0:
		p.Line("%s %d", Bold.Of("Workers:"), len(workers))
	case len(rows) > 1:
		p.Line("%s none; `precedent worker` runs these jobs", Bold.Of("Workers:"))
	default:
		p.Line("%s none", Bold.Of("Workers:"))
	}
	for _, w := range workers {
		p.Line("  %s  %s", w.ID, Dim.Of(strings.Join(w.Queues, ", ")))
	}
}

func oldest(jobs int64, seconds float64) string {
	if jobs == 0 {
		return "-"
	}
	return (time.Duration(seconds) * time.Second).String()
}

func spendState(p *Page, spend []pipeline.SpendStatus) {
	rows := [][]string{{"Today (UTC)", "Calls", "Tokens", "Spent", "Uncertain", "Ceiling"}}
	uncertain := false
	for _, s := range spend {
		ceiling := "none"
		if s.MaxUSD > 0 {
			ceiling = money.Dollars(s.MaxUSD)
		}
		if s.MaxUSDOfRepo > 0 {
			ceiling += ", " + money.Dollars(s.MaxUSDOfRepo) + " a repo"
		}
		bound := "-"
		switch {
		case s.Uncertain.USD > 0:
			bound, uncertain = "up to "+money.Dollars(s.Uncertain.USD), true
		case s.Uncertain.Tokens > 0:
			bound, uncertain = "up to "+Count(s.Uncertain.Tokens, "token"), true
		}
		if tokens, usd := s.Reported(s.Uncertain); s.Calls > 0 || s.MaxUSD > 0 {
			rows = append(rows, []string{s.Purpose, fmt.Sprint(s.Calls), fmt.Sprint(tokens), money.Dollars(usd), bound, ceiling})
		}
	}
	if len(rows) == 1 {
		p.Line("%s no calls to a provider today", Bold.Of("Spend:"))
		return
	}
	p.Table(rows)
	if uncertain {
		p.Line("%s", Dim.Of("Uncertain is the most that calls with no reported usage can have cost. It counts towards the ceiling."))
	}
}

// cause adds why something stopped, and its mend, if it did.
func (p *Page) cause(why *fault.Error) {
	if why == nil {
		return
	}
	p.Line("  %s %s", Yellow.Of(why.Message), Dim.Of("["+string(why.Code)+"]"))
	if why.Hint != "" {
		p.Block("  ", why.Hint, 0)
	}
}
