// Package money writes amounts for people.
package money

import (
	"fmt"
	"strings"
)

// Dollars shows cents, and for a small amount the fractions of a cent that embedding costs.
func Dollars(usd float64) string {
	switch {
	case usd <= 0 || usd >= 0.1:
		return fmt.Sprintf("$%.2f", usd)
	case usd >= 0.01:
		return strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("$%.4f", usd), "0"), "0")
	}
	return strings.TrimRight(fmt.Sprintf("$%.6f", max(usd, 1e-6)), "0")
}
