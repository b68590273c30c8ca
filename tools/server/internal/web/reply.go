package web

import (
	"encoding/json"
	"net/http"
	"time"
)

// Replier sends replies.
type Replier struct {
	// ClientTimeout is how long a client may take to accept each piece of one.
	ClientTimeout time.Duration
}

// SendJSON sends a value with the status 200.
func (r Replier) SendJSON(w http.ResponseWriter, value any) error {
	return r.SendJSONAs(w, http.StatusOK, value)
}

// SendJSONAs sends a value with any status.
func (r Replier) SendJSONAs(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	out := r.NewStream(w, TypeJSON)
	out.status = status
	return out.Finish(append(body, '\n'))
}

// Send sends a whole body with the status 200.
func (r Replier) Send(w http.ResponseWriter, contentType string, body []byte) error {
	return r.NewStream(w, contentType).Finish(body)
}
