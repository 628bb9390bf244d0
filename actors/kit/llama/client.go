package llama

import (
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"bcode/messages"
	"bcode/supervisors/keeper"
)

// Client reaches a server, never through a proxy. Close its idle connections after use.
func Client(endpoint messages.Endpoint) *http.Client {
	transport := &http.Transport{}
	if endpoint.Socket != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return keeper.DialSocket(ctx, endpoint.Socket)
		}
	}
	return &http.Client{Transport: transport}
}

// BaseURL is the server's root, whether or not the user wrote /v1.
func BaseURL(endpoint messages.Endpoint) string {
	if endpoint.Socket != "" {
		return "http://localhost"
	}
	return strings.TrimSuffix(strings.TrimRight(endpoint.URL, "/"), "/v1")
}

// Health returns the status of /health, which needs no key and wakes nothing.
func Health(ctx context.Context, endpoint messages.Endpoint) (int, error) {
	const answerWithin = 10 * time.Second
	client := Client(endpoint)
	defer client.CloseIdleConnections()
	client.Timeout = answerWithin
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, BaseURL(endpoint)+"/health", nil)
	if err != nil {
		return 0, err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
