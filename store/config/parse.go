package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// A real file nests four deep. The limits keep a wrong one from stalling the parser.
const (
	maxDepth   = 16
	maxKeys    = 10_000
	maxEntries = 50_000
)

// problem is a fault at a line of the file.
type problem struct {
	line  int
	cause string
}

func (p *problem) Error() string { return p.cause }

func problemAt(at *token.Token, format string, args ...any) error {
	return &problem{at.Position.Line, fmt.Sprintf(format, args...)}
}

// Parse checks text, the content of the file at path. Its errors give file, line and cause.
func Parse(path, text string) (*Config, error) {
	config := &Config{Supervision: DefaultSupervision(), Team: DefaultTeam(), Retention: defaultRetention(), Sandbox: defaultSandbox(), Tasks: DefaultTasks(), Intel: defaultIntel()}
	if err := parse(path, text, config); err != nil {
		return nil, err
	}
	return config, nil
}

// document is the whole of one kind of file.
type document interface{ validate() *fault }

func parse(path, text string, into document) error {
	if err := decode(strings.ReplaceAll(text, "\r\n", "\n"), into); err != nil {
		p := cmp.Or(invisibleFault(text, err), explain(err))
		return fmt.Errorf("cannot use the configuration: %s:%d: %s", path, p.line, p.cause)
	}
	return nil
}

func decode(text string, into document) error {
	tokens := lexer.Tokenize(text)
	if err := prepare(tokens); err != nil {
		return err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return err
	}
	docs := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool { return doc.Body == nil || doc.Body.Type() == ast.DirectiveType })
	if len(docs) == 0 {
		return nil
	}
	if len(docs) > 1 {
		return problemAt(docs[1].Body.GetToken(), "the file holds a second YAML document")
	}
	keys := keyIndex{lines: map[string]int{}, anchors: map[string]int{}}
	if err := keys.add(docs[0].Body, nil); err != nil {
		return err
	}
	// keys has refused real duplicates. The library takes a key that overrides a merged one for another.
	if err := yaml.NodeToValue(docs[0].Body, into, yaml.DisallowUnknownField(), yaml.AllowDuplicateMapKey()); err != nil {
		return err
	}
	if fault := into.validate(); fault != nil {
		return &problem{keys.lineOf(fault.path), strings.Join(fault.path, ".") + ": " + fault.cause}
	}
	return nil
}

// prepare keeps scalars as they were written, so that the argument 010 does not become 8.
func prepare(tokens token.Tokens) error {
	depth, inLine, line, keys := 0, 0, 0, 0
	for _, t := range tokens {
		if t.Position.Line != line {
			inLine, line = 0, t.Position.Line
		}
		switch t.Type {
		case token.IntegerType, token.BinaryIntegerType, token.OctetIntegerType, token.HexIntegerType,
			token.FloatType, token.InfinityType, token.NanType, token.BoolType:
			t.Type = token.StringType
		case token.NullType:
			// In a list, as in [ls, ~], it would become an empty argument.
			if before := t.PreviousType(); before == token.SequenceStartType || before == token.CollectEntryType || before == token.SequenceEntryType {
				t.Type = token.StringType
			}
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType, token.MappingKeyType:
			inLine++
		case token.MappingValueType:
			if keys++; keys > maxKeys {
				return problemAt(t, "it has over %d keys", maxKeys)
			}
		}
		if depth+inLine > maxDepth {
			return problemAt(t, "it nests deeper than %d levels", maxDepth)
		}
	}
	return nil
}

// keyIndex folds the case of keys and remembers their lines.
type keyIndex struct {
	lines   map[string]int // by dotted path
	anchors map[string]int // entries within each anchor
	entries int            // with aliases expanded
}

func (k *keyIndex) add(node ast.Node, path []string) error {
	if k.entries++; k.entries > maxEntries || len(path) > maxDepth {
		return problemAt(node.GetToken(), "it has over %d entries or nests deeper than %d levels", maxEntries, maxDepth)
	}
	switch node := node.(type) {
	case *ast.AnchorNode:
		before := k.entries
		defer func() { k.anchors[node.Name.String()] = k.entries - before }()
		return k.add(node.Value, path)
	case *ast.AliasNode:
		k.entries += k.anchors[node.Value.String()]
	case *ast.TagNode:
		return problemAt(node.GetToken(), "a value that starts with ! needs quotes")
	case *ast.SequenceNode:
		for i, item := range node.Values {
			if err := k.add(item, append(slices.Clip(path), strconv.Itoa(i+1))); err != nil {
				return err
			}
		}
	case *ast.MappingNode:
		// A mapping's own keys win over merged ones, and the library lets the last win.
		if at := slices.IndexFunc(node.Values, func(entry *ast.MappingValueNode) bool { return entry.Key.IsMergeKey() }); at > 0 {
			node.Values = slices.Concat(node.Values[at:at+1], node.Values[:at], node.Values[at+1:])
		}
		for _, entry := range node.Values {
			if err := k.addEntry(entry, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *keyIndex) addEntry(entry *ast.MappingValueNode, parent []string) error {
	key, ok := entry.Key.(*ast.StringNode)
	if !ok {
		if entry.Key.IsMergeKey() {
			return k.add(entry.Value, append(slices.Clip(parent), "<<"))
		}
		return problemAt(entry.Key.GetToken(), "this key needs quotes")
	}
	if isVariable := len(parent) > 2 && parent[2] == "env"; !isVariable {
		key.Value = strings.ToLower(key.Value)
	}
	path := append(slices.Clip(parent), key.Value)
	dotted := strings.Join(path, "\x00")
	if first, seen := k.lines[dotted]; seen {
		return problemAt(key.Token, "%q is already set on line %d", key.Value, first)
	}
	k.lines[dotted] = key.Token.Position.Line
	return k.add(entry.Value, path)
}

// lineOf finds the key at path, or the nearest key above it.
func (k *keyIndex) lineOf(path []string) int {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if line, ok := k.lines[strings.Join(path, "\x00")]; ok {
			return line
		}
	}
	return 1
}

// invisibleFault finds the blanks that look right and are not, once the syntax has failed.
func invisibleFault(text string, err error) *problem {
	if _, syntax := errors.AsType[*yaml.SyntaxError](err); !syntax {
		return nil
	}
	for i, line := range strings.Split(text, "\n") {
		switch content := strings.TrimLeft(line, " "); {
		case strings.HasPrefix(content, "\t") && strings.TrimSpace(content) != "":
			return &problem{i + 1, "it is indented with a tab; YAML needs spaces"}
		case strings.HasPrefix(content, "\u00a0") || strings.Contains(content, ":\u00a0"):
			return &problem{i + 1, "it has a no-break space, as text copied from a web page does; type a plain space"}
		case strings.HasPrefix(line, "```"):
			return &problem{i + 1, "it has a Markdown fence; remove the lines of backticks"}
		}
	}
	return nil
}

// explain puts the YAML library's errors in the user's terms.
func explain(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	located, ok := errors.AsType[yaml.Error](err)
	if !ok || located.GetToken() == nil {
		return &problem{1, err.Error()}
	}
	cause := strings.Replace(located.GetMessage(), "unknown field", "unknown key", 1)
	if _, ok := errors.AsType[*yaml.TypeError](err); ok {
		cause = "expected a single value"
	} else if wrong, ok := errors.AsType[*yaml.UnexpectedNodeTypeError](err); ok {
		cause = "expected keys and values"
		if wrong.Expected == ast.SequenceType {
			cause = "expected a list, such as [npm, run, dev]"
		}
	}
	return &problem{located.GetToken().Position.Line, cause}
}
