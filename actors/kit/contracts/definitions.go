package contracts

import (
	"cmp"
	"path"
	"strings"

	yaml "github.com/pb33f/go-yaml"

	"bcode/actors/kit/contracts/openapi"
	"bcode/actors/kit/contracts/protobuf"
	"bcode/actors/kit/contracts/yamls"
	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/lazy"
	"bcode/messages"
)

func (f *finder) unreadable(cause error) {
	f.add(messages.UnreadableDefinition, messages.Brief(cause.Error(), 300), messages.ExactName, 1)
}

func (f *finder) protoFile() {
	file, err := protobuf.Parse(f.file, f.text)
	if err != nil {
		f.unreadable(err)
		return
	}
	// Importers know it by its package in Go and Java, and else by the end of its path.
	aliases := []string{file.GoPackage, cmp.Or(file.JavaPackage, file.GetPackage())}
	for rest, more := f.file, true; more; _, rest, more = strings.Cut(rest, "/") {
		aliases = append(aliases, rest)
	}
	whole := f.add(messages.ProtoFile, f.file, messages.ExactName, 1)
	whole.Aliases, whole.Stubs = aliases, file.GoPackage
	for _, method := range file.Methods {
		f.add(messages.GRPCMethod, method.Name, messages.ExactName, method.Line).Stubs = file.GoPackage
	}
	for _, imported := range file.Imports {
		if !strings.HasPrefix(imported.Name, "google/") {
			f.add(messages.ProtoImport, imported.Name, messages.ExactName, imported.Line)
		}
	}
}

func (f *finder) openAPIFile(read openapi.Reader) {
	spec, err := openapi.Parse(f.file, f.text, read)
	if err != nil {
		f.unreadable(err)
		return
	}
	for _, operation := range spec.Operations {
		found := f.add(messages.OpenAPIOperation, OperationName(operation), messages.ExactName, operation.Line)
		if strings.Trim(spec.Prefix, "/") != "" {
			found.Aliases = []string{operation.Method + " " + routePath(path.Join("/", spec.Prefix, operation.Path))}
		}
	}
}

// OperationName is the name of an operation's endpoint.
func OperationName(operation openapi.Operation) string {
	return operation.Method + " " + routePath(operation.Path)
}

// manifest reads Compose and Kubernetes files. It keeps the names of variables, never their values.
func (f *finder) manifest() {
	if strings.HasSuffix(f.file, ".json") || source.IsTest(f.file) || !mentions(f.text, "environment:", "apiVersion:") {
		return
	}
	documents, _ := yamls.Parse(f.text) // a template for Helm is no YAML, and no fault
	for _, top := range documents {
		for _, service := range yamls.Entries(yamls.Get(top, "services")) {
			f.variables(yamls.Get(service, "environment"))
		}
		switch yamls.Text(top, "kind") {
		case "":
		case "ConfigMap":
			f.variables(yamls.Get(top, "data"))
		case "KafkaTopic":
			if name := cmp.Or(yamls.Get(top, "spec", "topicName"), yamls.Get(top, "metadata", "name")); name != nil {
				f.add(messages.TopicDefinition, name.Value, messages.ExactName, name.Line)
			}
		default:
			f.containerVariables(top)
		}
	}
}

var variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)

// variables takes a mapping, or a list of NAME=value or of mappings with a name.
func (f *finder) variables(all *yaml.Node) {
	var names []*yaml.Node
	for key := range yamls.Entries(all) {
		names = append(names, key)
	}
	for _, item := range yamls.Items(all) {
		names = append(names, cmp.Or(yamls.Get(item, "name"), item))
	}
	for _, node := range names {
		if name, _, _ := strings.Cut(node.Value, "="); variableName.In(name) {
			f.add(messages.EnvDefinition, name, messages.ExactName, node.Line)
		}
	}
}

func (f *finder) containerVariables(node *yaml.Node) {
	f.variables(yamls.Get(node, "env"))
	for _, child := range node.Content {
		f.containerVariables(child)
	}
}

var (
	terraformTopic     = lazy.Regexp(`resource\s+"\w+_(?:topic|queue)"\s+"[^"]*"\s*(\{)`)
	terraformName      = lazy.Regexp(`(?m)^\s*(?:topic_)?name\s*=\s*"([^"$\n]+)"`)
	terraformVariables = lazy.Regexp(`\b(?:variables|environment_variables|app_settings|env)\s*=?\s*(\{)`)
	terraformVariable  = lazy.Regexp(`\bname\s*=\s*"([A-Z_][A-Z0-9_]*)"|(?:^|[\s,])"?([A-Z_][A-Z0-9_]*)"?\s*=`)
)

func (f *finder) terraform() {
	plain, _, closing := source.Masks(source.Script, f.text)
	inBlocks := func(kind messages.EndpointKind, opening, name lazy.Pattern) {
		done := 0
		each(opening, plain, func(_ string, brace int) {
			if closing[brace] > done {
				done = closing[brace]
				each(name, plain[brace+1:done], func(name string, offset int) { f.add(kind, name, messages.ExactName, f.line(brace+1+offset)) })
			}
		})
	}
	inBlocks(messages.TopicDefinition, terraformTopic, terraformName)
	inBlocks(messages.EnvDefinition, terraformVariables, terraformVariable)
}

var (
	dockerEnv      = lazy.Regexp(`(?im)^[ \t]*ENV[ \t]+((?:.*\\\n)*.*)`)
	dockerVariable = lazy.Regexp(`^(\w+)[ \t].*|(\w+)=(?:"[^"]*"|'[^']*'|\S*)`)
)

func (f *finder) dockerfile() {
	each(dockerEnv, f.text, func(rest string, start int) {
		each(dockerVariable, rest, func(name string, offset int) {
			f.add(messages.EnvDefinition, name, messages.ExactName, f.line(start+offset))
		})
	})
}
