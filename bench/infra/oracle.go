package infra

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sourcegraph/jsonrpc2"
)

// oracle asks a language server directly. It shares no code with what it is there to judge.
type oracle struct {
	*jsonrpc2.Conn
	cmd *exec.Cmd
}

type lspRange struct {
	Start struct {
		Line      int `json:"line"`
		Character int `json:"character"`
	} `json:"start"`
}

type lspSymbol struct {
	Name           string
	Kind           int
	Range          lspRange
	URI            string
	SelectionRange lspRange
	Children       []lspSymbol
}

type lspDocument struct {
	URI        string `json:"uri"`
	LanguageID string `json:"languageId,omitempty"`
	Version    int    `json:"version"`
	Text       string `json:"text,omitempty"`
}

type lspParams struct {
	Document *lspDocument    `json:"textDocument,omitempty"`
	Position json.RawMessage `json:"position,omitempty"`
	Item     json.RawMessage `json:"item,omitempty"`
}

func (oracle) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	if !request.Notif {
		_ = conn.Reply(ctx, request.ID, nil)
	}
}

func startOracle(cmd *exec.Cmd) (oracle, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return oracle{}, err
	}
	ctx, root := context.Background(), `"file://`+cmd.Dir+`"`
	o := oracle{jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(struct {
		io.Reader
		io.WriteCloser
	}{out, in}, jsonrpc2.VSCodeObjectCodec{}), jsonrpc2.AsyncHandler(oracle{})), cmd}
	params := json.RawMessage(`{"processId": null, "rootUri": ` + root + `, "workspaceFolders": [{"name": "sample", "uri": ` + root + `}],
		"capabilities": {"textDocument": {"callHierarchy": {}, "documentSymbol": {"hierarchicalDocumentSymbolSupport": true}}},
		"initializationOptions": {"tsserver": {"useSyntaxServer": "never"}, "disableAutomaticTypingAcquisition": true}}`)
	return o, cmp.Or(o.Call(ctx, "initialize", params, nil), o.Notify(ctx, "initialized", struct{}{}))
}

func (o oracle) stop() {
	o.Close()
	_ = o.cmd.Process.Kill()
	_ = o.cmd.Wait()
}

func (o oracle) uri(file string) string { return "file://" + filepath.Join(o.cmd.Dir, file) }

func (o oracle) open(file, language string) error {
	text, err := os.ReadFile(filepath.Join(o.cmd.Dir, file))
	return cmp.Or(err, o.Notify(context.Background(), "textDocument/didOpen", lspParams{Document: &lspDocument{o.uri(file), language, 1, string(text)}}))
}

// functions returns a file's functions and methods, without those inside functions or interfaces.
func (o oracle) functions(file string) (found []lspSymbol, err error) {
	const class, method, function = 5, 6, 12
	var symbols []lspSymbol
	err = o.Call(context.Background(), "textDocument/documentSymbol", lspParams{Document: &lspDocument{URI: o.uri(file)}}, &symbols)
	for i := 0; i < len(symbols); i++ {
		if s := symbols[i]; s.Kind == class {
			symbols = append(symbols, s.Children...)
		} else if s.Kind == method || s.Kind == function {
			// gopls also lists types and variables that are functions. Unlike `func`, their ranges start at the name.
			if strings.HasSuffix(file, ".go") && s.Range == s.SelectionRange {
				continue
			}
			s.URI = file
			found = append(found, s)
		}
	}
	return found, err
}

// trueCaller is a caller's file and the lines of its calls.
type trueCaller struct {
	file  string
	lines []int
}

func (o oracle) callers(function lspSymbol) (callers []trueCaller, err error) {
	ctx := context.Background()
	position, _ := json.Marshal(function.SelectionRange.Start)
	var items []json.RawMessage
	if err := o.Call(ctx, "textDocument/prepareCallHierarchy", lspParams{Document: &lspDocument{URI: o.uri(function.URI)}, Position: position}, &items); err != nil || len(items) == 0 {
		return nil, err
	}
	var calls []struct {
		From       lspSymbol
		FromRanges []lspRange
	}
	err = o.Call(ctx, "callHierarchy/incomingCalls", lspParams{Item: items[0]}, &calls)
	for _, call := range calls {
		if file, inside := strings.CutPrefix(call.From.URI, o.uri("")+"/"); inside {
			caller := trueCaller{file: file}
			for _, at := range call.FromRanges {
				caller.lines = append(caller.lines, at.Start.Line+1)
			}
			callers = append(callers, caller)
		}
	}
	return callers, err
}
