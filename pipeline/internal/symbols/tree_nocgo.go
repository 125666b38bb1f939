//go:build !cgo

package symbols

// TreeSitter says whether this build has the grammars, which are written in C.
const TreeSitter = false

func extractTree(string, string) File { return File{} }
