package server

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/request"
	"precedent/internal/fault"
	"precedent/pipeline"
)

const (
	// GitHub sends no payload above 25 MB.
	maxDeliveryBytes = 32 << 20
	// Anyone can send a body, as the signature is checked only at its end. So few
	// large ones are held at once, and the usual ones never wait behind them.
	usualDeliveryBytes = 1 << 20
	largeDeliveries    = 4
)

// Hook is one forge's webhook.
type Hook struct {
	// Forge is its name, or "" for GitHub.
	Forge string
	// Secret is empty if the hook is off. Setting says where it is set.
	Secret, Setting string
}

type webhook struct {
	Hook
	pipeline *pipeline.Pipeline
	log      *slog.Logger
	large    chan struct{} // shared by all hooks
}

// receipt is what a forge shows among its recent deliveries.
type receipt struct {
	Accepted bool   `json:"accepted"`
	Note     string `json:"note,omitempty"`
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const kind = "delivery"
	if h.Secret == "" {
		envelope.Fail(w, kind, fault.New(fault.NotFound, "webhooks are off").WithHint("set %s, and start the server again", h.Setting))
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		envelope.New(kind, nil, fault.New(fault.Usage, "a webhook is a POST")).Send(w, http.StatusMethodNotAllowed)
		return
	}
	switch accepted, err := h.receive(r); {
	case err != nil:
		envelope.Fail(w, kind, err)
	case accepted:
		envelope.New(kind, receipt{Accepted: true}, nil).Send(w, http.StatusAccepted)
	default:
		note := "nothing to do: this is a repeat, an event that asks nothing of precedent, or a repo that its forge's repos setting does not allow"
		envelope.New(kind, receipt{Note: note}, nil).Send(w, http.StatusOK)
	}
}

func (h *webhook) receive(r *http.Request) (accepted bool, err error) {
	// Few forges try again, so a delivery is stored even after its sender has hung up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), bodyLimit)
	defer cancel()
	body, err := h.read(ctx, r.Body)
	if err != nil {
		return false, err
	}
	accepted, err = h.pipeline.AcceptWebhook(ctx, h.Forge, h.Secret, r.Header, body)
	if err != nil && !fault.Is(err, fault.Unauthorized) {
		h.log.Warn("delivery not stored", "path", r.URL.Path, "code", envelope.Describe(err).Code)
	}
	return accepted, err
}

func (h *webhook) read(ctx context.Context, body io.Reader) ([]byte, error) {
	var buffer bytes.Buffer
	if n, err := buffer.ReadFrom(io.LimitReader(body, usualDeliveryBytes)); err != nil || n < usualDeliveryBytes {
		return buffer.Bytes(), request.BodyError(err)
	}
	select {
	case h.large <- struct{}{}:
		defer func() { <-h.large }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	_, err := buffer.ReadFrom(body)
	return buffer.Bytes(), request.BodyError(err)
}
