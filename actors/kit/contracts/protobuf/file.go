// Package protobuf reads .proto files and compares their versions. It does no I/O.
// Files are parsed and not linked, so an import that is elsewhere costs nothing.
package protobuf

import (
	"fmt"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/types/descriptorpb"
)

// maxDepth is of braces. protoc itself stops at 32 messages in one another.
const maxDepth = 100

// File is one .proto file.
type File struct {
	*descriptorpb.FileDescriptorProto
	// GoPackage is an import path.
	GoPackage, JavaPackage string
	Imports, Methods       []Mention
}

// Mention is a name at a line. A method's is "package.Service/Method".
type Mention struct {
	Name string
	Line int
}

// Parse's error gives the line and the cause.
func Parse(name, text string) (_ *File, err error) {
	defer func() {
		// The library panics on some bytes that are not UTF-8.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the parser failed on it: %v", cause)
		}
	}()
	depth := 0
	for _, c := range []byte(text) {
		switch c {
		case '}':
			depth = max(depth-1, 0)
		case '{':
			if depth++; depth > maxDepth {
				return nil, fmt.Errorf("it nests deeper than %d levels", maxDepth)
			}
		}
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	f := &File{FileDescriptorProto: parsed.FileDescriptorProto()}
	for _, option := range f.GetOptions().GetUninterpretedOption() {
		switch value := string(option.GetStringValue()); option.GetName()[0].GetNamePart() {
		case "go_package":
			f.GoPackage, _, _ = strings.Cut(value, ";")
		case "java_package":
			f.JavaPackage = value
		}
	}
	for _, declaration := range tree.Decls {
		if imported, ok := declaration.(*ast.ImportNode); ok {
			f.Imports = append(f.Imports, Mention{imported.Name.AsString(), tree.NodeInfo(imported).Start().Line})
		}
	}
	for _, service := range f.GetService() {
		for _, method := range service.GetMethod() {
			line := tree.NodeInfo(parsed.MethodNode(method)).Start().Line
			f.Methods = append(f.Methods, Mention{within(f.GetPackage(), service.GetName()) + "/" + method.GetName(), line})
		}
	}
	return f, nil
}

func within(scope, name string) string { return strings.TrimPrefix(scope+"."+name, ".") }
