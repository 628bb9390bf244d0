package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"bcode/actors/kit/lazy"
	"bcode/actors/kit/llama"
	"bcode/messages"
	"bcode/store/secrets"
)

// passed are the calls of llama-server's that an agent CLI may make.
var passed = []string{"/v1/messages", "/v1/messages/count_tokens", "/v1/responses", "/v1/chat/completions", "/v1/models"}

// door lets agent CLIs, which need a TCP address, reach the local model. It is
// opened when the first needs it, and takes only the tokens of runs in progress.
type door struct {
	*Gateway
	url     string
	callers sync.Map // by token
	errors  *log.Logger
}

func (g *Gateway) Admit(caller string) (messages.Permit, error) {
	if g.door == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return messages.Permit{}, err
		}
		g.door = &door{Gateway: g, url: "http://" + listener.Addr().String(), errors: log.New(g.self.Log, "", log.LstdFlags)}
		server := &http.Server{Handler: g.door, ErrorLog: g.door.errors, ReadHeaderTimeout: time.Minute}
		g.self.Go(func(ctx context.Context) error {
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			return server.Serve(listener)
		})
	}
	d, token := g.door, rand.Text()
	d.callers.Store(token, caller)
	return messages.Permit{URL: d.url, Token: token, Revoke: func() { d.callers.Delete(token) }}, nil
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller, known := d.callers.Load(cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("X-Api-Key")))
	if !known {
		http.Error(w, "this needs the token of a run", http.StatusUnauthorized)
		return
	}
	if !slices.Contains(passed, r.URL.Path) {
		http.NotFound(w, r)
		return
	}
	key, _, keyErr := secrets.Vault{Home: d.Home}.Get(messages.Local)
	endpoint, release, err := d.Local(r.Context())
	if err == nil {
		defer release()
	}
	target, urlErr := url.Parse(llama.BaseURL(endpoint))
	if err := cmp.Or(err, keyErr, urlErr); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	client, counter := llama.Client(endpoint), &tokenCounter{}
	defer client.CloseIdleConnections()
	// Deferred, since the proxy panics when a CLI hangs up on the last event.
	defer func() {
		if counter.usage.OutputTokens > 0 {
			d.meter(caller.(string), messages.Local, counter.usage)
		}
	}()
	(&httputil.ReverseProxy{
		Transport: client.Transport, ErrorLog: d.errors,
		Rewrite: func(out *httputil.ProxyRequest) {
			out.SetURL(target)
			for _, name := range []string{"Authorization", "X-Api-Key", "Accept-Encoding"} {
				out.Out.Header.Del(name)
			}
			if key != "" {
				out.Out.Header.Set("Authorization", "Bearer "+key)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			counter.ReadCloser, response.Body = response.Body, counter
			return nil
		},
	}).ServeHTTP(w, r)
}

// usageField matches all three APIs. Within the model's own text, the quotes would be escaped.
var usageField = lazy.Regexp(`[{,]"(input|prompt|output|completion)_tokens":(\d+)\D`)

// tokenCounter notes the usage in an answer as it passes.
type tokenCounter struct {
	io.ReadCloser
	end   []byte
	usage messages.Usage
}

func (c *tokenCounter) Read(into []byte) (int, error) {
	const longestField = 48
	n, err := c.ReadCloser.Read(into)
	c.end = append(c.end[max(0, len(c.end)-longestField):], into[:n]...)
	for rest := c.end; ; {
		at := usageField().FindSubmatchIndex(rest)
		if at == nil {
			return n, err
		}
		count, _ := strconv.Atoi(string(rest[at[4]:at[5]]))
		if kind := string(rest[at[2]:at[3]]); kind == "input" || kind == "prompt" {
			c.usage.InputTokens = count
		} else {
			c.usage.OutputTokens = count
		}
		rest = rest[at[5]:]
	}
}
