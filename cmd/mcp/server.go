// Package mcp offers the team to an agent, as tools of the Model Context Protocol.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bcode/messages"
	"bcode/messages/client"
)

// renewEvery keeps the agent's claims for as long as it is connected.
const renewEvery = 20 * time.Second

// Server acts as one agent.
type Server struct {
	Daemon *client.Client
	Agent  string
	Place  messages.Place
	// Within is the request in whose run the agent is, if any.
	Within string
}

// Serve speaks on a pair of streams until the first one ends.
func (s Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.renew(ctx)
	server := sdk.NewServer(&sdk.Implementation{Name: "bcode", Version: messages.Version}, &sdk.ServerOptions{
		Instructions: "You are " + s.Agent + " in a team of coding agents. Claim files before you change them, and release them when you are done.",
	})
	offer(server, "inbox", "Read the newest messages from or to you.", true, s.inbox)
	offer(server, "team", "See the agents, whether each is available, and the open claims.", true, s.team)
	offer(server, "send", "Send a message that needs no reply, or report on a request that you were sent.", false, s.send)
	offer(server, "ask", "Ask another agent for work, and by default wait for its reply.", false, s.ask)
	offer(server, "wait", "Wait for the reply to a request.", true, s.wait)
	offer(server, "claim", "Claim files, so that no other agent changes them. It is refused if another agent holds any.", false, s.claim)
	offer(server, "release", "End your claims.", false, s.release)
	s.offerCode(server)

	err := server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}, MaxLineLength: messages.MaxEncodedBytes})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

func offer[In, Out any](server *sdk.Server, name, description string, readOnly bool, tool func(context.Context, In) (Out, error)) {
	sdk.AddTool(server, &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: readOnly}},
		func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, Out, error) {
			out, err := tool(ctx, in)
			return nil, out, err
		})
}

func (s Server) renew(ctx context.Context) {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_, _ = client.Do(ctx, s.Daemon, messages.RenewClaims, s.Agent) // the next tool call reports a daemon that is down
		case <-ctx.Done():
			return
		}
	}
}

type inboxInput struct {
	Limit uint `json:"limit,omitempty" jsonschema:"how many; the default is 20"`
}

type inboxOutput struct {
	Messages []messages.Message `json:"messages"`
}

func (s Server) inbox(ctx context.Context, in inboxInput) (out inboxOutput, err error) {
	out.Messages, err = client.Do(ctx, s.Daemon, messages.ListMessages, messages.Query{Agent: s.Agent, Limit: int(cmp.Or(in.Limit, 20))})
	return out, err
}

type teamOutput struct {
	You    string              `json:"you"`
	Agents []messages.Teammate `json:"agents"`
	Claims []messages.Claim    `json:"claims"`
}

func (s Server) team(ctx context.Context, _ struct{}) (out teamOutput, err error) {
	out.You = s.Agent
	if out.Agents, err = client.Do(ctx, s.Daemon, messages.ListTeam, struct{}{}); err == nil {
		out.Claims, err = client.Do(ctx, s.Daemon, messages.ListClaims, messages.Query{})
	}
	return out, err
}

type claimInput struct {
	Scope   string   `json:"scope" jsonschema:"a short name for the work; claiming it again adds files"`
	Files   []string `json:"files" jsonschema:"paths, folders or globs, from the top of the repository"`
	Summary string   `json:"summary,omitempty" jsonschema:"what you are doing"`
}

func (s Server) claim(ctx context.Context, in claimInput) (messages.Claim, error) {
	claim := messages.Claim{ID: messages.NewID("claim"), Agent: s.Agent, Scope: in.Scope, Summary: in.Summary, Files: in.Files, ByBridge: s.Within != ""}
	return client.Do(ctx, s.Daemon, messages.MakeClaim, messages.NewClaim{Claim: claim, Place: s.Place})
}

type releaseInput struct {
	Scope string `json:"scope,omitempty" jsonschema:"the claim to end; without it, all of yours in this repository"`
	Note  string `json:"note,omitempty"`
}

type releaseOutput struct {
	Released []messages.Claim `json:"released"`
}

func (s Server) release(ctx context.Context, in releaseInput) (out releaseOutput, err error) {
	out.Released, err = client.Do(ctx, s.Daemon, messages.ReleaseClaims, messages.Release{Agent: s.Agent, Scope: in.Scope, Note: in.Note, Place: s.Place})
	return out, err
}
