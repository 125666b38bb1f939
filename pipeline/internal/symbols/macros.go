//go:build cgo

package symbols

import (
	"regexp"
	"strings"
	"sync"
)

// macro is a name in capitals or a compiler's attribute, with its arguments if it has any.
const macro = `(?:[A-Z_][A-Z0-9_]{2,}|__declspec|__attribute__|alignas)\b(?:\((?:[^()\n]|\([^()\n]*\))*\))?`

// linkage is a run of the macros that say how a function is exported or called.
const linkage = `(?:[A-Z0-9_]*(?:API|APIENTRY|EXPORT|EXTERN|DECLSPEC|CALL|_PUBLIC|_DLL|_INLINE|_NODISCARD|_CONSTEXPR)\s+)+`

// decorations match, as their one group, the macros that stand where the grammars
// of C and C++ allow no name. We run no preprocessor, so they go by convention.
var decorations = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		// class SHOP_API Ledger : public Book
		regexp.MustCompile(`\b(?:class|struct|union|enum|namespace)\s+((?:` + macro + `\s+)+)[A-Za-z_][\w:]*(?:<[^<>;]*>)?(?:\s+final)?\s*(?::[^:]|\{)`),
		// SHOP_API int open(), and int SHOP_CALL open()
		regexp.MustCompile(`(?m)^[ \t]*(?:(?:static|extern|inline|virtual|explicit|friend)[ \t]+)*(` + linkage + `)[\w:<>*& \t~]*\w ?\(`),
		regexp.MustCompile(`(?m)^[\w:<>*& \t]*[\w*&][ \t]+(` + linkage + `)\w+ ?\(`),
		// Q_OBJECT or SHOP_BEGIN_NAMESPACE, alone on a line
		regexp.MustCompile(`(?m)^[ \t]*(Q_(?:OBJECT|GADGET)|Q_PROPERTY\(.*\)|[A-Z0-9_]*(?:BEGIN|END)_(?:NAMESPACE|DECLS)[A-Z0-9_]*|[A-Z0-9_]*NAMESPACE_(?:BEGIN|END))[ \t]*\r?$`),
	}
})

// withoutDecorations returns C or C++ with those macros blanked, and all else where it was.
func withoutDecorations(source string) []byte {
	bare := []byte(source)
	for _, pattern := range decorations() {
		for _, m := range pattern.FindAllSubmatchIndex(bare, -1) {
			if name := strings.FieldsFunc(source[m[3]:m[1]], func(r rune) bool { return r <= ' ' || r == ':' || r == '{' }); len(name) > 0 && name[0] == "final" {
				continue // class URL final
			}
			for i := m[2]; i < m[3]; i++ {
				if bare[i] != '\n' {
					bare[i] = ' '
				}
			}
		}
	}
	return bare
}
