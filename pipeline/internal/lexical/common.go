package lexical

import (
	"strings"
	"sync"
)

// Frequency is how common a name is in code at large. It stands in for the
// statistics that a small collection cannot give.
type Frequency uint8

// The frequencies.
const (
	Distinctive Frequency = iota
	Everyday              // a stock name, a basic type or a small English word
	Keyword               // reserved in a widely used language, so never renamed
)

// Commonness classes a name, as it is spelled.
func Commonness(name string) Frequency {
	if len(name) == 1 {
		return Everyday
	}
	return frequencies()[name]
}

// Stored vectors and sketches depend on these lists.
const (
	keywords = `abstract and as async await begin break case catch chan class const continue def default defer
		define del do elif else elsif end endif enum except export extends extern false False fi final finally fn for
		foreach from fun func function go goto if ifdef ifndef impl implements import in inline instanceof interface is
		lambda let loop match mut namespace new nil None not null NULL nullptr or override package pass private protected
		pub public raise range readonly rescue return self sizeof static struct super switch template then this throw
		throws trait true True try type typedef typename typeof undefined unless use using var virtual void volatile
		when where while with yield`

	everyday = `any args argc argv auto bool boolean byte bytes char double error Error float float32 float64 i32 i64 int
		int8_t int16_t int32 int32_t int64 int64_t Integer kwargs list List long map Map number object Object short
		signed size_t std str string String u8 u32 u64 uint uint8_t uint16_t uint32 uint32_t uint64 uint64_t unsigned usize
		Vec Ok Err Some Option Result Self Override Test Exception Promise Context context ctx cls err ex exc Errorf fmt
		append assert Clone Debug derive expect Fatal Fatalf make New testing
		buf cplusplus __cplusplus __init__ __main__ __name__ pragma once defined
		data get id idx index item key len length main name obj ok out param params res result ret set size tmp val value
		an An all also are at be been but by can does each has have If into it It its may must no of on one only
		should so such than that the The their there these they This to To was we We which will would you`
)

var frequencies = sync.OnceValue(func() map[string]Frequency {
	table := make(map[string]Frequency, 512)
	for name := range strings.FieldsSeq(everyday) {
		table[name] = Everyday
	}
	for name := range strings.FieldsSeq(keywords) {
		table[name] = Keyword
	}
	return table
})

// Mix hashes two hashes, in order, into one.
func Mix(a, b uint64) uint64 {
	h := (a ^ a>>31) * 0x9E3779B97F4A7C15
	h = (h ^ h>>29 ^ b) * 0xBF58476D1CE4E5B9
	return h ^ h>>32
}
