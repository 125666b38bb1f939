package prompt

import (
	"strings"

	"precedent/internal/scrub"
)

// Offers reports whether a user turn had room for the precedent or the rule with that id.
func Offers(user scrub.Text, id string) bool {
	return strings.Contains(user.String(), "\nPrecedent "+id+",") || strings.Contains(user.String(), "\n"+id+" ")
}
