package jobs

import (
	"time"

	"precedent/pipeline"
	"precedent/store"
)

type deliveryArgs struct{ store.Ref }

func (deliveryArgs) Kind() string { return string(pipeline.StageDelivery) }

// A forge seldom sends a delivery again, so this outlasts a long outage.
var deliveryKind = define[deliveryArgs](kind{
	queue:    Followups,
	timeout:  2 * time.Minute,
	attempts: 18,
	run:      (*pipeline.Pipeline).HandleDelivery,
	failed:   (*pipeline.Pipeline).DeliveryFailed,
})
