package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/pipeline"
)

// An answer goes whole into an agent's context, and hosts refuse or cut one that is too long.
const (
	maxDataBytes = 30_000
	// In an answer that is too long, no text keeps more than maxTextBytes, and no list within an entry more than maxInnerItems.
	maxTextBytes  = 800
	maxInnerItems = 5
)

// leftOut tells an agent what an answer lacks. Without it, the agent would take a part for the whole.
type leftOut struct {
	// Entries counts them by the name of their list.
	Entries map[string]int `json:"entries"`
	// Shortened counts the texts and inner lists that were cut.
	Shortened int    `json:"shortened"`
	How       string `json:"how"`
}

// bounded returns a tool's data with its size held to maxDataBytes, and with left_out if it then lacks anything.
func bounded(data any) (any, error) {
	data, left := needed(data)
	raw, err := json.Marshal(data)
	if err != nil || len(raw) <= maxDataBytes && len(left.Entries) == 0 {
		return data, err
	}
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return nil, err
	}
	if len(raw) > maxDataBytes {
		left.shortenFields(fields)
		left.dropEntries(fields)
	}
	fields["left_out"] = left
	return fields, nil
}

// needed takes out what an agent has no use for at any size, and says how the whole can be had.
func needed(data any) (any, *leftOut) {
	left := &leftOut{Entries: map[string]int{}, How: "Ask again with a narrower name or query, or run the precedent command of the same name with -o json."}
	switch answer := data.(type) {
	case pipeline.Recalled:
		left.How = "Call recall again with fewer files, or run `precedent recall --all`."
		left.count("unshown", answer.Unshown)
	case ruleList:
		left.How = "Call rules again with offset raised by the number of rules in this answer. `precedent rules show ID` gives one whole."
		left.count("rules", answer.beyond)
	case pipeline.SearchAnswer:
		left.How = "Call search again with a smaller limit and budget, and page with offset."
	case historyPage:
		left.How = "Call history again with a smaller limit, and page with offset."
	case pipeline.Review:
		left.How = fmt.Sprintf("Under `precedent serve` the whole review is at /v1/reviews/%d. "+
			"`precedent recall --all` lists every precedent and rule. A review of fewer files is shorter.", answer.ID)
		alone, folded := finding.Grounds{Precedents: answer.Precedents, Rules: answer.Rules}.Apart(answer.Stats.Model != "")
		answer.Precedents = append(slices.DeleteFunc(slices.Clone(answer.Precedents), func(p finding.Precedent) bool { return !p.Applies }), alone.Precedents...)
		answer.Rules = append(slices.DeleteFunc(slices.Clone(answer.Rules), func(r finding.Rule) bool { return !r.Applies }), alone.Rules...)
		left.count("precedents", len(folded.Precedents))
		left.count("rules", len(folded.Rules))
		left.count("unshown", answer.Stats.Unshown)
		return answer, left
	}
	return data, left
}

func (l *leftOut) count(list string, n int) {
	if n > 0 {
		l.Entries[list] += n
	}
}

// shortenFields cuts within the entries of the answer's own lists, and leaves their number to dropEntries.
func (l *leftOut) shortenFields(fields map[string]any) {
	for name, value := range fields {
		if entries, ok := value.([]any); ok {
			for i := range entries {
				entries[i] = l.shorten(name, name, entries[i])
			}
		} else {
			fields[name] = l.shorten(name, name, value)
		}
	}
}

// shorten returns the value of a field somewhere within the named list.
func (l *leftOut) shorten(list, field string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name := range value {
			value[name] = l.shorten(list, name, value[name])
		}
	case []any:
		if len(value) > maxInnerItems {
			value = value[:maxInnerItems]
			l.Shortened++
		}
		for i := range value {
			value[i] = l.shorten(list, field, value[i])
		}
		return value
	case string:
		if len(value) <= maxTextBytes {
			return value
		}
		l.Shortened++
		switch {
		case field == "suggested_patch":
			return "" // half a patch would break the code
		case field == "context", field == "quoted_code" && (list == "precedents" || list == "threads"):
			return "…" + strings.ToValidUTF8(value[len(value)-maxTextBytes:], "") // the flagged line is the last
		}
		return strings.ToValidUTF8(value[:maxTextBytes], "") + "…"
	}
	return value
}

// dropEntries takes entries off the ends of the longest lists, which are best first, until the answer fits.
func (l *leftOut) dropEntries(fields map[string]any) {
	total, weights := size(fields), map[string]int{}
	for name, value := range fields {
		if entries, ok := value.([]any); ok && len(entries) > 0 {
			weights[name] = size(entries)
		}
	}
	// Findings are what was asked for, so they get most of the room.
	burden := func(name string) int {
		if name == "findings" || name == "unplaced" {
			return weights[name] / 8
		}
		return weights[name]
	}
	for total > maxDataBytes && len(weights) > 0 {
		name := slices.MaxFunc(slices.Sorted(maps.Keys(weights)), func(a, b string) int { return cmp.Compare(burden(a), burden(b)) })
		entries := fields[name].([]any)
		last := len(entries) - 1
		saved := size(entries[last]) + min(last, len(","))
		fields[name], weights[name], total = entries[:last], weights[name]-saved, total-saved
		if l.Entries[name]++; last == 0 {
			delete(weights, name)
		}
	}
	// Or an agent that pages would skip what was dropped.
	if dropped := l.Entries["results"]; dropped > 0 {
		page, _ := fields["page"].(map[string]any)
		asked, _ := page["offset"].(json.Number)
		offset, _ := asked.Int64() // the first page may have none
		kept := len(fields["results"].([]any))
		fields["page"] = map[string]any{"offset": offset, "limit": kept, "more": true, "next_offset": int(offset) + kept}
	}
	if l.Entries["threads"] > 0 {
		offset, _ := fields["offset"].(json.Number).Int64() // it was an int
		fields["next_offset"] = int(offset) + len(fields["threads"].([]any))
	}
	if l.Entries["sites"]+l.Entries["symbols"] > 0 {
		fields["more"] = true
	}
}

func size(value any) int {
	raw, _ := json.Marshal(value) // it was decoded from JSON
	return len(raw)
}
