package compat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"bcode/actors/kit/contracts"
	"bcode/actors/kit/contracts/openapi"
	"bcode/actors/kit/contracts/protobuf"
	"bcode/messages"
)

// edit is what the change does to a link's definition.
type edit struct {
	changed  bool
	breaking []string
	// unknown is why the two versions could not be compared.
	unknown error
}

// definitions holds what has been parsed and compared, since many links share a file.
type definitions struct {
	protos  map[treeFile]*protobuf.File
	specs   map[treeFile]*openapi.Spec
	modules map[*contracts.Tree]*modfile.File
	edits   map[[2]messages.ServiceEndpoint]edit
}

type treeFile struct {
	tree *contracts.Tree
	file string
}

// memo makes a table's entry on first use. It keeps no failure.
func memo[K comparable, V any](table *map[K]V, key K, compute func() (V, error)) (V, error) {
	if value, ok := (*table)[key]; ok {
		return value, nil
	}
	value, err := compute()
	if *table == nil {
		*table = map[K]V{}
	}
	if err == nil {
		(*table)[key] = value
	}
	return value, err
}

// editOf takes the zero Found for a definition that is in no repository.
func (c *check) editOf(ctx context.Context, before, after contracts.Found) edit {
	if before.Repo == "" || after.Repo == "" || !slices.ContainsFunc(c.repo(after.Repo).changed, contracts.MayDefine) {
		return edit{}
	}
	base, head := c.repo(before.Repo).base, c.repo(after.Repo).head
	e, err := memo(&c.definitions.edits, [2]messages.ServiceEndpoint{before.ServiceEndpoint, after.ServiceEndpoint}, func() (e edit, err error) {
		if after.Kind != messages.OpenAPIOperation {
			old, oldErr := c.protoShape(ctx, base, before)
			now, err := c.protoShape(ctx, head, after)
			e.changed, e.breaking = protobuf.Compare(old, now)
			return e, cmp.Or(err, oldErr)
		}
		old, oldErr := c.operationShape(ctx, base, before)
		now, err := c.operationShape(ctx, head, after)
		if err = cmp.Or(err, oldErr); err == nil && old != now {
			e.changed = true
			e.breaking, err = openapi.Breaking(old, now)
		}
		return e, err
	})
	if err != nil {
		return edit{changed: true, unknown: err}
	}
	return e
}

func (c *check) protoShape(ctx context.Context, tree *contracts.Tree, definition contracts.Found) (protobuf.Shape, error) {
	var files []*protobuf.File
	for names := []string{definition.File}; len(files) < len(names); {
		name := names[len(files)]
		file, err := memo(&c.definitions.protos, treeFile{tree, name}, func() (*protobuf.File, error) {
			text, err := tree.Read(ctx, name)
			if err != nil {
				return nil, err
			}
			return protobuf.Parse(name, text)
		})
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", name, err)
		}
		files = append(files, file)
		for _, imported := range file.Imports {
			if found := findImport(tree, name, imported.Name); found != "" && !slices.Contains(names, found) {
				names = append(names, found)
			}
		}
	}
	if definition.Kind == messages.GRPCMethod {
		return protobuf.ShapeOf(files, definition.Name), nil
	}
	return protobuf.ShapeOf(files, ""), nil
}

// findImport does not know protoc's search path. It tries the folders above the importer, and then any in the tree.
func findImport(tree *contracts.Tree, importer, imported string) string {
	for i := len(importer); i >= 0; i-- {
		if name := importer[:i] + imported; (i == 0 || importer[i-1] == '/') && tree.Find(name).Name != "" {
			return name
		}
	}
	if i := slices.IndexFunc(tree.Files, func(f contracts.File) bool { return strings.HasSuffix(f.Name, "/"+imported) }); i >= 0 {
		return tree.Files[i].Name
	}
	return ""
}

func (c *check) operation(ctx context.Context, tree *contracts.Tree, definition contracts.Found) (*openapi.Spec, openapi.Operation, error) {
	read := func(name string) (string, error) { return tree.Read(ctx, name) }
	spec, err := memo(&c.definitions.specs, treeFile{tree, definition.File}, func() (*openapi.Spec, error) {
		text, err := read(definition.File)
		if err != nil {
			return nil, err
		}
		return openapi.Parse(definition.File, text, read)
	})
	if err != nil {
		return nil, openapi.Operation{}, fmt.Errorf("cannot read %s: %w", definition.File, err)
	}
	i := slices.IndexFunc(spec.Operations, func(o openapi.Operation) bool { return contracts.OperationName(o) == definition.Name })
	return spec, spec.Operations[i], nil
}

func (c *check) operationShape(ctx context.Context, tree *contracts.Tree, definition contracts.Found) (openapi.Shape, error) {
	spec, operation, err := c.operation(ctx, tree, definition)
	if err != nil {
		return "", err
	}
	return spec.Shape(operation)
}
