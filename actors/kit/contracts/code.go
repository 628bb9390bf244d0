package contracts

import (
	"path"
	"slices"
	"strings"

	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/lazy"
	"bcode/messages"
)

// longestCall bounds what is read of one call's arguments, so that nested calls take linear time.
const longestCall = 2000

// codeFile is a file in a language other than Go, read by its strings and brackets.
type codeFile struct {
	*finder
	language      source.Language
	plain, masked string
	closing       map[int]int
	// assigned is read when a name is first needed, and constants are the names worked out so far.
	assigned  map[string][]span
	constants map[string]value
	// depth counts the names that are being followed.
	depth int
}

// span is a part of the file.
type span struct{ from, to int }

var (
	envProperty = lazy.Regexp(`\b(?:process|import\.meta)\.env(?:\.([A-Za-z_]\w*)|\[["'](\w+)["']\])|\benviron\[["'](\w+)["']\]|\benv::var\("(\w+)"`)
	// A placeholder is in a template of JavaScript or an f-string of Python.
	placeholder = lazy.Regexp(`\$?\{([^{}]*)\}`)
)

func (f *finder) codeFile() {
	c := &codeFile{finder: f, language: source.LanguageOf(f.file)}
	c.plain, c.masked, c.closing = source.Masks(c.language, f.text)
	eachNear("env", envProperty, c.plain, func(name string, offset int) { f.add(messages.EnvRead, name, messages.ExactName, f.line(offset)) })
	for i := 0; i < len(c.masked); i++ {
		switch c.masked[i] {
		case '(':
			c.maybeCall(i)
		case '"':
			end := c.stringEnd(i)
			f.maybeSQL(literal(placeholderFree(strings.Trim(c.plain[i:end], "\"'`#r"))), f.line(i))
			i = end - 1
		}
	}
	c.protoImports()
	c.services()
}

func placeholderFree(text string) string {
	if !strings.Contains(text, "{") {
		return text
	}
	return placeholder().ReplaceAllLiteralString(text, hole)
}

// stringEnd takes the offset at which a string starts. A line break inside one is not masked.
func (c *codeFile) stringEnd(start int) int {
	rest := c.masked[start:]
	return start + len(strings.TrimRight(rest[:len(rest)-len(strings.TrimLeft(rest, "\"\n"))], "\n"))
}

// nameBefore returns the name that ends at an offset.
func (c *codeFile) nameBefore(end int) span {
	start := end
	for start > 0 && isNameByte(c.masked[start-1]) {
		start--
	}
	return span{start, end}
}

func isNameByte(b byte) bool {
	return b == '_' || b == '$' || ('0' <= b && b <= '9') || ('a' <= b|0x20 && b|0x20 <= 'z')
}

func (c *codeFile) at(s span) string { return c.plain[s.from:s.to] }

func (c *codeFile) maybeCall(bracket int) {
	end := bracket
	if head := c.masked[max(bracket-100, 0):bracket]; strings.HasSuffix(head, ">") && strings.Contains(head, "<") {
		end -= len(head) - strings.LastIndex(head, "<") // TypeScript's get<Order>(
	}
	name := c.nameBefore(end)
	if !isKnownCall(c.at(name)) || c.closing[bracket] == 0 {
		return
	}
	receiver := span{name.from, name.from}
	if before := strings.TrimRight(c.masked[max(name.from-100, 0):name.from], "."); strings.HasSuffix(c.masked[:name.from], ".") {
		receiver = c.nameBefore(max(name.from-100, 0) + len(strings.TrimRight(before, "? \t\n")))
	}
	args := c.split(span{bracket + 1, c.closing[bracket]}, ',')
	c.call(call{
		receiver: c.at(receiver), name: c.at(name), args: c.valuesOf(args), line: c.line(name.from),
		declares: receiver.from < receiver.to && strings.HasSuffix(c.masked[:receiver.from], "@"),
		option:   func(name string) []value { return c.option(args, name, true) },
	})
}

// split cuts at each separator that is in no bracket, and trims the parts.
func (c *codeFile) split(s span, separator byte) (parts []span) {
	for i, steps := s.from, 0; i <= s.to && steps < longestCall; steps++ {
		if i == s.to || c.masked[i] == separator {
			part := c.masked[s.from:i]
			if trimmed := strings.TrimSpace(part); trimmed != "" {
				from := s.from + len(part) - len(strings.TrimLeft(part, " \t\n"))
				parts = append(parts, span{from, from + len(trimmed)})
			}
			s.from = i + 1
		}
		i = max(i, min(c.closing[i], s.to-1)) + 1
	}
	return parts
}

// option looks among named arguments, and if inObjects also among the fields of an object that is an argument.
func (c *codeFile) option(args []span, name string, inObjects bool) []value {
	for _, arg := range args {
		if c.masked[arg.from] == '[' && name == "topics" {
			return c.valuesOf(c.split(span{arg.from + 1, arg.to - 1}, ','))
		}
		if c.masked[arg.from] == '{' && inObjects {
			if values := c.option(c.split(span{arg.from + 1, arg.to - 1}, ','), name, false); values != nil {
				return values
			}
		}
		cut := strings.IndexAny(c.masked[arg.from:min(arg.to, arg.from+len(name)+4)], ":=")
		if c.at(arg) == name && !inObjects {
			return c.valuesOf([]span{arg})
		} else if cut < 0 || strings.Trim(c.plain[arg.from:arg.from+cut], `"' `) != name {
			continue
		}
		given := c.split(span{arg.from + cut + 1, arg.to}, ',')
		if len(given) == 1 && c.masked[given[0].from] == '[' {
			given = c.split(span{given[0].from + 1, given[0].to - 1}, ',')
		}
		return c.valuesOf(given)
	}
	return nil
}

func (c *codeFile) valuesOf(spans []span) (values []value) {
	for _, s := range spans {
		v := literal("")
		for _, term := range c.split(s, '+') {
			v = v.plus(c.term(term))
		}
		head := c.masked[s.from:min(s.to, s.from+200)]
		v.isFunction = head[0] != '{' && mentions(head, "=>", "function")
		values = append(values, v)
	}
	return values
}

func (c *codeFile) term(s span) value {
	written := c.at(s)
	isTemplate := written[0] == '`'
	if written[0] == 'f' && c.language == source.Python && len(written) > 1 && c.masked[s.from+1] == '"' {
		s.from, isTemplate = s.from+1, true
	}
	if c.masked[s.from] != '"' || c.stringEnd(s.from) < s.to {
		return c.constant(written)
	}
	text, v := strings.Trim(c.at(s), c.plain[s.from:s.from+1]), literal("")
	for isTemplate {
		match := placeholder().FindStringSubmatchIndex(text)
		if match == nil {
			break
		}
		v, text = v.plus(literal(text[:match[0]])).plus(c.constant(text[match[2]:match[3]])), text[match[1]:]
	}
	return v.plus(literal(text))
}

// constant knows a name only if the file gives it the same value wherever it assigns to it.
func (c *codeFile) constant(name string) value {
	if c.assigned == nil {
		c.findAssignments()
	}
	if known, done := c.constants[name]; done {
		return known
	} else if len(c.assigned[name]) == 0 || c.depth > deepestExpression {
		return unknown()
	}
	c.depth++
	defer func() { c.depth-- }()
	c.constants[name] = unknown() // it may be given by itself
	if values := slices.Compact(c.valuesOf(c.assigned[name])); len(values) == 1 {
		c.constants[name] = values[0].named()
	}
	return c.constants[name]
}

// findAssignments reads lines such as `export const NAME: string = value;`.
func (c *codeFile) findAssignments() {
	c.assigned, c.constants = map[string][]span{}, map[string]value{}
	end := 0
	for line := range strings.Lines(c.masked) {
		end += len(line)
		left, right, _ := strings.Cut(line, "=")
		left, _, _ = strings.Cut(strings.TrimSpace(left), ":")
		for _, keyword := range []string{"export ", "const ", "let ", "var "} {
			left = strings.TrimPrefix(left, keyword)
		}
		written, _, _ := strings.Cut(right, ";")
		if strings.TrimSpace(written) != "" && written[0] != '=' && written[0] != '>' && left != "" && !strings.ContainsAny(left, " .([\"") {
			c.assigned[left] = append(c.assigned[left], span{end - len(right), end - len(right) + len(written)})
		}
	}
}

var (
	generatedModule = lazy.Regexp(`(?m)(?:\bimport\b|\brequire\(|\bfrom\b).*?\b(\w+?)_(?:pb2|grpc_pb|pb)(?:_grpc)?\b`)
	protoPath       = lazy.Regexp(`([\w./-]+\.proto)["'` + "`]")
	javaImport      = lazy.Regexp(`(?m)^import\s+(?:static\s+)?([a-z][a-z0-9_]*(?:\.[a-z][a-z0-9_]*)+)\.[A-Z*]`)
	// The clients and servers that protoc's plugins write for Python, Java, C#, Rust and JavaScript.
	grpcClient = lazy.Regexp(`\b(\w+)Grpc\.new\w*Stub\(|\b([A-Z]\w*)Stub\(|\b(\w+)Client::(?:connect|new)\b|\bnew\s+(?:\w+\.)*(\w+)Client\(|\bnew\s+(?:\w+\.)+(\w+)\([^()]*credentials`)
	grpcServer = lazy.Regexp(`\b(\w+)Servicer\)|\b(\w+)ImplBase\b|:\s*\w+\.(\w+)Base\b|\b(\w+)Server::new\b|addService\(\s*(?:\w+\.)*(\w+)\.service\b|addService\(\s*(?:\w+\.)*(\w+)Service\b`)
	methodCall = lazy.Regexp(`\.(\w+?)(?:Async)?\(`)
	methodBody = lazy.Regexp(`(?m)(?:^|[\s{,])(\w+)\s*(?:\(|:)`)
)

func (c *codeFile) protoImports() {
	seen := map[string]bool{}
	add := func(name string, confidence messages.Confidence, offset int) {
		if !seen[name] {
			seen[name] = true
			c.add(messages.ProtoImport, name, confidence, c.line(offset)).Tentative = true
		}
	}
	eachNear("_pb", generatedModule, c.plain, func(stem string, offset int) { add(stem+".proto", messages.PartialName, offset) })
	eachNear(".proto", protoPath, c.plain, func(name string, offset int) { add(path.Base(name), messages.PartialName, offset) })
	if c.language == source.Java {
		eachNear("import", javaImport, c.masked, func(name string, offset int) { add(name, messages.ResolvedName, offset) })
	}
}

// services has no types to go by. In a file that names a service, it offers each
// name that could be a method, and the definitions pick those that are.
func (c *codeFile) services() {
	const mostServices = 16
	offer := func(kind messages.EndpointKind, service, method lazy.Pattern) {
		services, seen := map[string]bool{}, map[string]bool{}
		each(service, c.masked, func(service string, _ int) {
			if services[service] || len(services) == mostServices {
				return
			}
			services[service] = true
			each(method, c.masked, func(method string, offset int) {
				if name := service + "/" + method; !seen[methodKey(name)] {
					seen[methodKey(name)] = true
					c.add(kind, name, messages.PartialName, c.line(offset)).Tentative = true
				}
			})
		})
	}
	if mentions(c.plain, "grpc", "Grpc", "tonic::", "_client::", "_server::") {
		offer(messages.GRPCCall, grpcClient, methodCall)
		offer(messages.GRPCHandler, grpcServer, methodBody)
	}
}
