package server

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"strings"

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

type webhook struct {
	secret   string
	pipeline *pipeline.Pipeline
	log      *slog.Logger
	large    chan struct{}
}

func newWebhook(secret string, p *pipeline.Pipeline, log *slog.Logger) http.Handler {
	return http.MaxBytesHandler(&webhook{secret, p, log, make(chan struct{}, largeDeliveries)}, maxDeliveryBytes)
}

// receipt is what GitHub shows under Recent Deliveries.
type receipt struct {
	Accepted bool   `json:"accepted"`
	Note     string `json:"note,omitempty"`
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const kind = "delivery"
	if h.secret == "" {
		envelope.Fail(w, kind, fault.New(fault.NotFound, "webhooks are off").WithHint("set PRECEDENT_WEBHOOK_SECRET, and start the server again"))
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
		note := "nothing to do: this is a repeat, an event that asks nothing of precedent, or a repo outside github.repos"
		envelope.New(kind, receipt{Note: note}, nil).Send(w, http.StatusOK)
	}
}

func (h *webhook) receive(r *http.Request) (accepted bool, err error) {
	signature, signed := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	if !signed {
		return false, errSignature()
	}
	// GitHub never tries again, so a delivery is stored even after it has hung up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), bodyLimit)
	defer cancel()
	body, err := h.read(ctx, r.Body)
	if err != nil {
		return false, err
	}
	if !equal(signature, sign(h.secret, body)) {
		return false, errSignature()
	}
	payload, err := payloadOf(r.Header.Get("Content-Type"), body)
	if err != nil {
		return false, err
	}
	id := r.Header.Get("X-GitHub-Delivery")
	if accepted, err = h.pipeline.AcceptDelivery(ctx, id, r.Header.Get("X-GitHub-Event"), payload); err != nil {
		h.log.Warn("delivery not stored", "delivery", id, "code", envelope.Describe(err).Code)
	}
	return accepted, err
}

func errSignature() error {
	return fault.New(fault.Unauthorized, "X-Hub-Signature-256 is missing or wrong").
		WithHint("the webhook's secret on GitHub must equal PRECEDENT_WEBHOOK_SECRET")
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

// payloadOf unwraps a form, which is what a new webhook on GitHub sends by default.
func payloadOf(contentType string, body []byte) ([]byte, error) {
	media, _, _ := mime.ParseMediaType(contentType)
	// curl labels JSON as a form unless it is told otherwise.
	if media != "application/x-www-form-urlencoded" || bytes.HasPrefix(body, []byte("{")) {
		return body, nil
	}
	form, err := url.ParseQuery(string(body))
	if err != nil || !form.Has("payload") {
		return nil, fault.New(fault.InputInvalid, "the form has no readable payload field")
	}
	return []byte(form.Get("payload")), nil
}
