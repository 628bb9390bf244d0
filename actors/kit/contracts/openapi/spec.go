// Package openapi reads OpenAPI 3 and Swagger 2 documents and compares their
// operations. It does no I/O: a $ref reaches only what its caller hands it.
package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	yaml "github.com/pb33f/go-yaml"

	"bcode/actors/kit/contracts/yamls"
	"bcode/actors/kit/lazy"
)

var (
	declares = lazy.Regexp(`(?m)(^|[{,]\s*)["']?(openapi|swagger)["']?\s*:\s*["']?[23]\.\d`)
	origin   = lazy.Regexp(`^(\w+:|\{\w+\}:)?//[^/]*`)
	methods  = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace"}

	errOutside = errors.New("it leads out of the repository")
)

// Is tells a document from other YAML and JSON without parsing it.
func Is(text string) bool {
	return (strings.Contains(text, "openapi") || strings.Contains(text, "swagger")) && declares.In(text)
}

// Reader gives a file of the document's repository.
type Reader func(name string) (string, error)

// Spec is a document, with the files that its references have led to so far.
type Spec struct {
	// Prefix is the path of its first server, which comes before each operation's.
	Prefix     string
	Operations []Operation

	root  place
	read  Reader
	files map[string]parsed
}

type parsed struct {
	text string
	top  *yaml.Node
}

// place is a node, and the file that its references start from.
type place struct {
	file string
	node *yaml.Node
}

// Operation has its method in capitals. Line is in the document's main file.
type Operation struct {
	Method, Path string
	Line         int

	item place
}

// Parse's error gives the cause, and the line where there is one.
func Parse(name, text string, read Reader) (*Spec, error) {
	s := &Spec{read: read, files: map[string]parsed{}}
	top, err := s.add(name, text)
	if err != nil {
		return nil, err
	}
	s.root, s.Prefix = place{name, top}, yamls.Text(top, "basePath")
	if servers := yamls.Items(yamls.Get(top, "servers")); len(servers) > 0 {
		s.Prefix = origin().ReplaceAllString(yamls.Text(servers[0], "url"), "")
	}
	for route, item := range yamls.Entries(yamls.Get(top, "paths")) {
		at, err := s.follow(place{name, item})
		if errors.Is(err, errOutside) || !strings.HasPrefix(route.Value, "/") {
			continue
		} else if err != nil {
			return nil, err
		}
		for method := range yamls.Entries(at.node) {
			if slices.Contains(methods, method.Value) {
				operation := Operation{strings.ToUpper(method.Value), route.Value, method.Line, at}
				if at.file != name {
					operation.Line = route.Line
				}
				s.Operations = append(s.Operations, operation)
			}
		}
	}
	return s, nil
}

func (s *Spec) add(name, text string) (*yaml.Node, error) {
	documents, err := yamls.Parse(text)
	if err != nil {
		return nil, err
	} else if len(documents) == 0 {
		return nil, errors.New("it is empty")
	}
	s.files[name] = parsed{text, documents[0]}
	return documents[0], nil
}

// follow returns the first node along a chain of references that is not one.
func (s *Spec) follow(at place) (place, error) {
	for range yamls.MaxDepth {
		ref := yamls.Text(at.node, "$ref")
		if ref == "" {
			return at, nil
		}
		var err error
		if at, err = s.lookUp(at.file, ref); err != nil {
			return at, fmt.Errorf("cannot follow the $ref %q: %w", ref, err)
		}
	}
	return at, fmt.Errorf("the $ref %q leads in a circle", yamls.Text(at.node, "$ref"))
}

func (s *Spec) lookUp(from, ref string) (place, error) {
	target, err := url.Parse(ref)
	if err != nil {
		return place{}, err
	}
	at := place{file: from}
	if target.Path != "" {
		at.file = path.Join(path.Dir(from), target.Path)
	}
	if target.Scheme != "" || target.Host != "" || path.IsAbs(target.Path) || !filepath.IsLocal(at.file) {
		return at, errOutside
	}
	if at.node = s.files[at.file].top; at.node == nil {
		text, err := s.read(at.file)
		if err != nil {
			return at, err
		}
		if at.node, err = s.add(at.file, text); err != nil {
			return at, err
		}
	}
	for _, step := range strings.Split(target.Fragment, "/")[1:] {
		items := yamls.Items(at.node)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(items) {
			at.node = items[i]
		} else if at.node = yamls.Get(at.node, strings.NewReplacer("~1", "/", "~0", "~").Replace(step)); at.node == nil {
			return at, errors.New("there is nothing there")
		}
	}
	return at, nil
}
