package langserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/sourcegraph/jsonrpc2"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/graph/ask"
)

// mostOpen bounds the files that are opened for one question.
const mostOpen = 100

// session is one run of a server. A server cannot be relied on to notice a change on
// disk in time, so each file that has changed since it started is sent to it.
type session struct {
	server Server
	root   string
	// base is the graph when the server started, and open the hash of each file that has been sent.
	base        *graph.Graph
	open        map[string]string
	conn        *jsonrpc2.Conn
	requests    *os.File
	initialized bool

	stop func()
	// cause is set before ended is closed.
	ended chan struct{}
	cause error
}

func newSession(ctx context.Context, server Server, q Question, replies io.Reader, requests *os.File) *session {
	stream := jsonrpc2.NewBufferedStream(struct {
		io.Reader
		io.WriteCloser
	}{replies, requests}, jsonrpc2.VSCodeObjectCodec{})
	conn := jsonrpc2.NewConn(ctx, stream, jsonrpc2.AsyncHandler(agreeable{}), jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	return &session{server: server, root: q.Root, base: q.Graph, open: map[string]string{}, conn: conn, requests: requests, ended: make(chan struct{})}
}

// agreeable answers a server's own requests with nothing, which leaves it its defaults.
type agreeable struct{}

func (agreeable) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	if !request.Notif {
		_ = conn.Reply(ctx, request.ID, nil) // the next question finds a server that has gone
	}
}

// canFollow is false where sending files is not enough: some came or went, or the project's settings changed.
func (s *session) canFollow(q Question) bool {
	matters := func(g *graph.Graph) []*graph.File {
		return slices.DeleteFunc(slices.Clone(g.Files), func(f *graph.File) bool { return !s.server.reads(f) && !isProjectFile(f.Path) })
	}
	return q.Root == s.root && len(s.changed(q.Graph)) <= mostOpen && slices.EqualFunc(matters(s.base), matters(q.Graph), func(a, b *graph.File) bool {
		return a.Path == b.Path && a.Skip == b.Skip && (a.Hash == b.Hash || !isProjectFile(a.Path))
	})
}

// changed returns the files of which the server has another text.
func (s *session) changed(g *graph.Graph) []*graph.File {
	return slices.DeleteFunc(slices.Clone(g.Files), func(f *graph.File) bool {
		if sent, ok := s.open[f.Path]; ok {
			return sent == f.Hash
		}
		before := s.base.File(f.Path)
		return !s.server.reads(f) || before == nil || before.Hash == f.Hash
	})
}

type document struct {
	URI        string `json:"uri"`
	LanguageID string `json:"languageId,omitempty"`
	Version    int    `json:"version,omitempty"`
	Text       string `json:"text"`
}

type documentParams struct {
	Document document `json:"textDocument"`
}

type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type positionParams struct {
	documentParams
	Position position `json:"position"`
	Context  struct {
		IncludeDeclaration bool `json:"includeDeclaration"`
	} `json:"context"`
}

type folder struct {
	URI  string `json:"uri"`
	Name string `json:"name"`
}

type initializeParams struct {
	ProcessID    *int            `json:"processId"`
	RootURI      string          `json:"rootUri"`
	Folders      []folder        `json:"workspaceFolders"`
	Capabilities json.RawMessage `json:"capabilities"`
	Options      json.RawMessage `json:"initializationOptions,omitempty"`
}

func (s *session) uri(name string) string {
	return (&url.URL{Scheme: "file", Path: filepath.Join(s.root, name)}).String()
}

func (s *session) ask(ctx context.Context, q Question) (answer Answer) {
	// A write to a server that has stopped reading does not heed ctx.
	defer context.AfterFunc(ctx, func() { s.requests.Close() })()
	if answer.Err = s.prepare(ctx, q); answer.Err == nil {
		answer = s.query(ctx, q)
	}
	var refusal *jsonrpc2.Error
	if errors.As(answer.Err, &refusal) {
		answer.Err = errors.New(refusal.Message)
	} else if errors.Is(answer.Err, jsonrpc2.ErrClosed) {
		select {
		case <-s.ended:
			answer.Err = s.cause
		case <-ctx.Done():
		}
	}
	return answer
}

func (s *session) prepare(ctx context.Context, q Question) error {
	if !s.initialized {
		capabilities := json.RawMessage(`{"textDocument": {"hover": {"contentFormat": ["markdown"]}}}`)
		params := initializeParams{RootURI: s.uri(""), Folders: []folder{{s.uri(""), filepath.Base(s.root)}}, Capabilities: capabilities, Options: s.server.options}
		if err := s.conn.Call(ctx, "initialize", params, nil); err != nil {
			return err
		} else if err := s.conn.Notify(ctx, "initialized", struct{}{}); err != nil {
			return err
		}
		s.initialized = true
	}
	wanted := append(s.changed(q.Graph), q.File)
	// The other servers search only what they have come across, so they are shown where to look.
	for _, f := range q.Graph.Files {
		if q.File.Language != graph.Go && q.Method != Hover && len(wanted) < mostOpen && s.server.reads(f) && f.Mentions(q.Def.Name) {
			wanted = append(wanted, f)
		}
	}
	for _, f := range wanted {
		if err := s.send(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) send(ctx context.Context, f *graph.File) error {
	sent, isOpen := s.open[f.Path]
	if sent == f.Hash {
		return nil
	}
	text, err := ask.Checkout{Root: s.root}.Text(f)
	if err == nil && isOpen {
		err = s.conn.Notify(ctx, "textDocument/didClose", documentParams{document{URI: s.uri(f.Path)}})
	}
	if err != nil {
		return err
	}
	s.open[f.Path] = f.Hash
	return s.conn.Notify(ctx, "textDocument/didOpen", documentParams{document{s.uri(f.Path), languageID(f), 1, text}})
}

func (s *session) query(ctx context.Context, q Question) (answer Answer) {
	text, err := ask.Checkout{Root: s.root}.Text(q.File)
	if err != nil {
		return Answer{Err: err}
	}
	line := strings.Split(text, "\n")[q.Def.Line-1]
	params := positionParams{documentParams: documentParams{document{URI: s.uri(q.File.Path)}}}
	params.Position = position{q.Def.Line - 1, len(utf16.Encode([]rune(line[:min(q.Def.Column, len(line))])))}
	if q.Method == Hover {
		var hover struct{ Contents struct{ Value string } }
		answer.Err = s.conn.Call(ctx, string(q.Method), params, &hover)
		// The declaration is the first fenced block.
		_, block, _ := strings.Cut(hover.Contents.Value, "```")
		block, _, _ = strings.Cut(block, "```")
		_, block, _ = strings.Cut(block, "\n")
		answer.Signature = strings.TrimSpace(block)
		return answer
	}
	var locations []struct {
		URI   string
		Range struct{ Start position }
	}
	answer.Err = s.conn.Call(ctx, string(q.Method), params, &locations)
	for _, location := range locations {
		if at, err := url.Parse(location.URI); err == nil {
			if name, inside := strings.CutPrefix(at.Path, s.root+"/"); inside {
				answer.Places = append(answer.Places, Place{name, location.Range.Start.Line + 1})
			}
		}
	}
	return answer
}
