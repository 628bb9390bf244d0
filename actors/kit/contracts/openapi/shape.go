package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"

	yaml "github.com/pb33f/go-yaml"
	"github.com/pb33f/libopenapi"
	"github.com/pb33f/libopenapi/datamodel"
	"github.com/pb33f/libopenapi/what-changed/model"

	"bcode/actors/kit/contracts/yamls"
	"bcode/actors/kit/lazy"
)

// maxNodes stops aliases and references that multiply.
const maxNodes = 200_000

var (
	// prose is what no program depends on.
	prose = []string{"description", "summary", "title", "example", "examples", "externalDocs", "tags"}
	// named are the mappings whose keys the author chooses, so that one may be "description".
	named     = []string{"properties", "patternProperties", "headers", "content", "responses", "mapping"}
	notInName = lazy.Regexp(`[^\w.-]`)
)

// Shape is a document with one operation, the schemas that it reaches, no prose and sorted
// keys. It refers to nothing outside itself, so the diff library never opens a file or a URL.
type Shape string

// excerpt builds a Shape.
type excerpt struct {
	*Spec
	// schemas stay behind references, since they may be recursive. home is where they go.
	home    string
	names   map[*yaml.Node]string
	taken   map[string]bool
	pending []place
	nodes   int
	err     error
}

// Shape fails on a reference that leads nowhere. One that leads out of the repository is kept as a name.
func (s *Spec) Shape(operation Operation) (Shape, error) {
	e := &excerpt{Spec: s, home: "#/components/schemas/", names: map[*yaml.Node]string{}, taken: map[string]bool{}}
	version, method := "openapi", strings.ToLower(operation.Method)
	if yamls.Get(s.root.node, version) == nil {
		version, e.home = "swagger", "#/definitions/"
	}
	item, schemas := mapping(), mapping()
	for _, key := range []string{"parameters", method} {
		if node := yamls.Get(operation.item.node, key); node != nil {
			put(item, key, e.copy(place{operation.item.file, node}, key, false, 0))
		}
	}
	if inherited := yamls.Get(s.root.node, "security"); inherited != nil && yamls.Get(item, method, "security") == nil {
		put(yamls.Get(item, method), "security", e.copy(place{s.root.file, inherited}, "security", false, 0))
	}
	for ; len(e.pending) > 0; e.pending = e.pending[1:] {
		put(schemas, e.names[e.pending[0].node], e.copy(e.pending[0], "schema", true, 0))
	}
	top := put(put(mapping(), version, scalar(yamls.Text(s.root.node, version))), "info", put(put(mapping(), "title", scalar("excerpt")), "version", scalar("1")))
	put(top, "paths", put(mapping(), path.Join("/", s.Prefix, operation.Path), item))
	if version == "swagger" {
		put(top, "definitions", schemas)
	} else {
		put(top, "components", put(mapping(), "schemas", schemas))
	}
	text, err := yaml.Marshal(top)
	return Shape(text), cmp.Or(e.err, err)
}

// copy is given the key that the node is under, or "" if the author chose that.
func (e *excerpt) copy(at place, under string, isSchema bool, depth int) *yaml.Node {
	if e.nodes++; e.nodes > maxNodes || depth > yamls.MaxDepth {
		e.err = cmp.Or(e.err, fmt.Errorf("the operation has over %d nodes, or nests deeper than %d levels", maxNodes, yamls.MaxDepth))
	}
	if e.err != nil {
		return mapping()
	}
	copied := &yaml.Node{Kind: at.node.Kind, Tag: at.node.ShortTag(), Value: at.node.Value}
	if ref := yamls.Text(at.node, "$ref"); ref != "" {
		target, err := e.follow(at)
		switch {
		case errors.Is(err, errOutside):
			return put(mapping(), "x-outside", scalar(ref))
		case err != nil:
			e.err = err
			return copied
		case !isSchema:
			return e.copy(target, under, false, depth+1)
		}
		// Each schema along a chain of references may add to the next, so only one step is taken.
		target, _ = e.lookUp(at.file, ref)
		put(copied, "$ref", scalar(e.home+e.name(target, ref)))
	}
	for _, item := range yamls.Items(at.node) {
		copied.Content = append(copied.Content, e.copy(place{at.file, item}, "", isSchema, depth+1))
	}
	for key, value := range yamls.Entries(at.node) {
		switch word := key.Value; {
		case slices.Contains(named, under):
			put(copied, word, e.copy(place{at.file, value}, "", isSchema, depth+1))
		case word != "$ref" && word != "$id" && word != "$dynamicRef" && !slices.Contains(prose, word) && !strings.HasPrefix(word, "x-"):
			put(copied, word, e.copy(place{at.file, value}, word, isSchema || word == "schema", depth+1))
		}
	}
	return copied
}

func (e *excerpt) name(schema place, ref string) string {
	if e.names[schema.node] == "" {
		name := notInName().ReplaceAllString(path.Base(ref), "_")
		for e.taken[name] {
			name += "_"
		}
		e.names[schema.node], e.taken[name], e.pending = name, true, append(e.pending, schema)
	}
	return e.names[schema.node]
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// put keeps the keys sorted.
func put(into *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	i := len(into.Content)
	for i >= 2 && into.Content[i-2].Value > key {
		i -= 2
	}
	into.Content = slices.Insert(into.Content, i, scalar(key), value)
	return into
}

// Breaking lists the edits that libopenapi holds to break a user of the first shape.
func Breaking(before, after Shape) (breaking []string, err error) {
	defer func() {
		// The library meets documents here that nothing has validated.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the comparison failed: %v", cause)
		}
	}()
	open := func(shape Shape) (libopenapi.Document, error) {
		settings := &datamodel.DocumentConfiguration{Logger: slog.New(slog.DiscardHandler), SkipCircularReferenceCheck: true, TransformSiblingRefs: true}
		return libopenapi.NewDocumentWithConfiguration([]byte(shape), settings)
	}
	old, oldErr := open(before)
	now, err := open(after)
	if err = cmp.Or(oldErr, err); err != nil {
		return nil, err
	}
	changes, err := libopenapi.CompareDocuments(old, now)
	if err != nil || changes == nil {
		return nil, err
	}
	for _, change := range changes.GetAllChanges() {
		if change.Breaking {
			breaking = append(breaking, describe(change))
		}
	}
	slices.Sort(breaking)
	return slices.Compact(breaking), nil
}

func describe(c *model.Change) string {
	switch c.ChangeType {
	case model.PropertyAdded, model.ObjectAdded:
		return strings.TrimSpace(c.Property+" "+c.New) + " was added"
	case model.PropertyRemoved, model.ObjectRemoved:
		return strings.TrimSpace(c.Property+" "+c.Original) + " was removed"
	}
	return fmt.Sprintf("%s changed from %s to %s", c.Property, c.Original, c.New)
}
