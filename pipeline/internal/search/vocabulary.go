package search

import (
	"slices"
	"strings"
	"sync"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/lexical"
)

// lightWords hold a sentence together and say little about its subject. Code seldom
// has them, so by rarity alone they would lead to whichever file has the most comments.
const lightWords = `one two several many much more most few any each every both either another other others such same own
	no not without within between among through over under after before during while until once again too very only even
	still already ever never always up down out off away back here them him her his us themselves something anything
	everything nothing someone somewhere whether because though although might may must shall cannot get gets got make
	makes made happen happens happened way thing things like given via per against across along around upon onto code sure`

func isLight(word string) bool {
	return slices.Contains(strings.Fields(lightWords), strings.ToLower(word))
}

// synonymGroups are the words that programmers use for one another, with their usual short forms.
// They belong to programming at large, and no word of one project or one field may join them.
const synonymGroups = `
	create make build construct generate new, delete remove purge erase drop discard prune clean evict,
	clear wipe erase reset zero, add insert append push, submit enqueue insert send, get fetch retrieve load read obtain,
	find search lookup locate discover, store save persist write record keep, remember cache memoize,
	change modify update edit alter mutate adjust, replace substitute swap override, copy clone duplicate,
	duplicate unique dedupe identical, start begin launch spawn boot startup, setup initialize init prepare,
	stop halt terminate shutdown kill quit exit, cancel abort interrupt, pause suspend, resume continue restart,
	finish complete done finalize end, close disconnect release, run execute invoke perform call, wait block sleep,
	delay backoff sleep interval postpone defer, retry again attempt repeat, timeout deadline expire,
	old stale outdated obsolete expired, unused idle inactive, stuck hung stalled blocked,
	periodic recurring regular interval cron, later future schedule, time duration elapsed clock, error failure fault exception,
	crash panic abort, recover restore rescue, undo revert rollback reverse, check verify validate ensure assert,
	invalid illegal bad malformed wrong, allow permit accept enable, refuse reject deny forbid disallow,
	prevent avoid guard protect, ignore skip omit exclude, choose pick select decide determine, compute calculate derive,
	count number total, measure metric statistic stat, limit maximum max cap bound, minimum min least,
	throttle debounce ratelimit, big large huge, small short tiny, shorten truncate trim cut,
	grow increase increment exponential, shrink decrease reduce decrement, combine merge join aggregate concatenate,
	split divide separate partition, sort order rank priority, compare equal match diff, filter condition predicate,
	loop iterate walk traverse, batch bulk chunk, page paginate cursor, convert transform translate map,
	parse decode deserialize unmarshal, encode serialize marshal, print display show output render, log trace,
	escape quote sanitize, hide redact mask conceal, compress zip pack, extract unpack decompress,
	hash digest checksum fingerprint, random jitter entropy, encrypt cipher tls, login authenticate auth credential,
	permission authorize access privilege, secret private sensitive, setting config configuration option preference,
	default fallback, argument parameter arg param, flag option switch, result return response reply, send emit publish transmit,
	receive consume listen subscribe, notify signal alert broadcast announce, callback hook handler listener,
	wrap middleware intercept decorate, plugin extension, watch monitor observe poll, concurrent parallel simultaneous,
	lock mutex exclusive, leader primary master, task job, thread goroutine worker, temporary temp tmp scratch,
	folder directory dir, address url uri endpoint, database db sql, row record entry, column field attribute property,
	table schema, query statement stmt, transaction tx, upgrade migrate, message msg, request req, context ctx, buffer buf,
	string text str, list array slice, dictionary map dict, empty blank nil null missing, kind type category,
	name identifier id label, state status, memory allocate alloc heap, reuse pool recycle, fake mock stub simulate,
	benchmark performance bench, example sample demo, helper utility util, package module library pkg, command cli cmd,
	version release`

// synonyms gives, for a stem, the stems of the other words in its groups.
var synonyms = sync.OnceValue(func() map[string][]string {
	table := map[string][]string{}
	for group := range strings.SplitSeq(synonymGroups, ",") {
		stems := strings.Fields(group)
		for i, word := range stems {
			stems[i] = codeindex.Stem(word)
		}
		for _, stem := range stems {
			for _, other := range stems {
				if other != stem {
					table[stem] = appendNew(table[stem], other)
				}
			}
		}
	}
	return table
})

// stemFinder looks for a few stems in much text.
type stemFinder struct {
	stems []string
	// known has each word that was met, with its stem if that is wanted and otherwise "".
	known map[string]string
	words []string
}

func newStemFinder(stems []string) stemFinder {
	return stemFinder{stems: stems, known: map[string]string{}}
}

// find returns each of the stems that a text has, once.
func (f *stemFinder) find(text string) (found []string) {
	f.words = lexical.AppendSplit(f.words[:0], text)
	for _, word := range f.words {
		stem, ok := f.known[word]
		if !ok {
			stem = f.wanted(word)
			f.known[word] = stem
		}
		if stem != "" {
			found = appendNew(found, stem)
		}
	}
	return found
}

func (f *stemFinder) wanted(word string) string {
	// Stemming is slow, and a word starts with its stem but for the last letter.
	if !slices.ContainsFunc(f.stems, func(stem string) bool { return strings.HasPrefix(word, stem[:len(stem)-1]) }) {
		return ""
	}
	if stem := codeindex.Stem(word); slices.Contains(f.stems, stem) {
		return stem
	}
	return ""
}
