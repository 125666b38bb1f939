package fault

// Code names a kind of failure. Programs match on it, so none is ever renamed.
type Code string

// The caller asked for something wrong.
const (
	Usage         Code = "usage.invalid"
	ConfigInvalid Code = "config.invalid"
	InputInvalid  Code = "input.invalid"
	InputTooLarge Code = "input.too_large"
	NotFound      Code = "not_found"
	Unauthorized  Code = "unauthorized"
	Forbidden     Code = "forbidden"
	GitFailed     Code = "git.failed"
)

// The database.
const (
	StoreUnavailable Code = "store.unavailable"
	StoreLimit       Code = "store.limit"
	StoreDimMismatch Code = "store.dim_mismatch"
	StoreTooNew      Code = "store.too_new"
	LeaseHeld        Code = "lease.held"
	LeaseLost        Code = "lease.lost"
	Purged           Code = "repo.purged"
)

// Model providers, for chat and for embeddings.
const (
	ProviderUnavailable Code = "provider.unavailable"
	ProviderAuth        Code = "provider.auth"
	ProviderQuota       Code = "provider.quota"
	ProviderRateLimited Code = "provider.rate_limited"
	ProviderRejected    Code = "provider.rejected"
	ProviderMalformed   Code = "provider.malformed"
	ModelIncomplete     Code = "model.incomplete"
	ModelRefused        Code = "model.refused"
	EmbeddingOff        Code = "embedding.off"
)

// The forge.
const (
	ForgeUnavailable Code = "forge.unavailable"
	ForgeAuth        Code = "forge.auth"
	ForgeNotFound    Code = "forge.not_found"
	ForgeRateLimited Code = "forge.rate_limited"
	ForgeRejected    Code = "forge.rejected"
)

// Spending and admission.
const (
	CeilingReached     Code = "spend.ceiling"
	IndexingOff        Code = "admission.disabled"
	CatalogInvalid     Code = "admission.catalog"
	ManifestInvalid    Code = "admission.manifest"
	EvidenceInvalid    Code = "admission.evidence"
	AdmissionWithdrawn Code = "admission.withdrawn"
)

// Everything else.
const (
	ReviewIncomplete Code = "review.incomplete"
	Unhealthy        Code = "doctor.failed"
	Interrupted      Code = "interrupted"
	Cancelled        Code = "cancelled"
	Busy             Code = "server.busy"
	Timeout          Code = "timeout"
	Internal         Code = "internal"
)
