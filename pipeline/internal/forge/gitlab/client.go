// Package gitlab is the adapter for GitLab.
package gitlab

import (
	"net/http"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

// New returns a client. It sends nothing.
func New(forge.Site) (forge.Adapter, error) { return nil, errUnbuilt() }

// ReadDelivery checks that a webhook's request knows the secret, and reads it.
func ReadDelivery(forge.Site, string, http.Header, []byte) (forge.Delivery, error) {
	return forge.Delivery{}, errUnbuilt()
}

func errUnbuilt() error { return fault.New(fault.ConfigInvalid, "GitLab is not served yet") }
