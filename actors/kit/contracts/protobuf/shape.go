package protobuf

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/descriptorpb"
)

// Shape is all that a user of a file or a method depends on, by full name.
type Shape map[string]definition

// definition is a message, an enum or a method.
type definition struct {
	// signature is a method's. members are fields or an enum's values, by name.
	signature string
	members   map[string]member
	// uses are the types that it names.
	uses []string
}

type member struct {
	number    int32
	label, of string
}

// ShapeOf follows the messages that a method of files[0] reaches, or with no method all
// that the file declares. The other files are those that it imports, at any depth.
func ShapeOf(files []*File, method string) Shape {
	all, reached := Shape{}, Shape{}
	var queue []string
	// The first pass only learns the names, against which the second resolves types.
	for range 2 {
		for _, f := range slices.Backward(files) {
			queue = all.addFile(f)
		}
	}
	if method != "" {
		queue = []string{method}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		_, seen := reached[queue[0]]
		if d, known := all[queue[0]]; known && !seen {
			reached[queue[0]], queue = d, append(queue, d.uses...)
		}
	}
	return reached
}

func (s Shape) addFile(f *File) (names []string) {
	names = s.addTypes(f.GetPackage(), f.GetMessageType(), f.GetEnumType())
	streaming := map[bool]string{true: "stream "}
	for _, service := range f.GetService() {
		for _, m := range service.GetMethod() {
			name := within(f.GetPackage(), service.GetName()) + "/" + m.GetName()
			in, out := s.resolve(f.GetPackage(), m.GetInputType()), s.resolve(f.GetPackage(), m.GetOutputType())
			signature := fmt.Sprintf("(%s%s) returns (%s%s)", streaming[m.GetClientStreaming()], in, streaming[m.GetServerStreaming()], out)
			s[name], names = definition{signature: signature, uses: []string{in, out}}, append(names, name)
		}
	}
	return names
}

func (s Shape) addTypes(scope string, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto) (names []string) {
	for _, enum := range enums {
		name, d := within(scope, enum.GetName()), definition{members: map[string]member{}}
		for _, value := range enum.GetValue() {
			d.members[value.GetName()] = member{number: value.GetNumber()}
		}
		s[name], names = d, append(names, name)
	}
	for _, message := range messages {
		name, d := within(scope, message.GetName()), definition{members: map[string]member{}}
		for _, field := range message.GetField() {
			of := strings.ToLower(strings.TrimPrefix(field.GetType().String(), "TYPE_"))
			if field.GetTypeName() != "" {
				of = s.resolve(name, field.GetTypeName())
				d.uses = append(d.uses, of)
			}
			d.members[field.GetName()] = member{field.GetNumber(), labelOf(message, field), of}
		}
		s[name], names = d, append(append(names, name), s.addTypes(name, message.GetNestedType(), message.GetEnumType())...)
	}
	return names
}

func labelOf(message *descriptorpb.DescriptorProto, field *descriptorpb.FieldDescriptorProto) string {
	switch {
	case field.GetProto3Optional():
		return "optional"
	case field.OneofIndex != nil:
		return "part of oneof " + message.GetOneofDecl()[field.GetOneofIndex()].GetName()
	case field.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REPEATED:
		return "repeated"
	case field.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REQUIRED:
		return required
	}
	return "singular"
}

const required = "required"

// resolve looks for a type from the innermost scope outwards. One from another repository keeps its spelling.
func (s Shape) resolve(scope, name string) string {
	for !strings.HasPrefix(name, ".") && scope != "" {
		if _, known := s[within(scope, name)]; known {
			return within(scope, name)
		}
		scope = scope[:max(strings.LastIndex(scope, "."), 0)]
	}
	return strings.TrimPrefix(name, ".")
}

// Compare reports whether the shapes differ at all, and which edits break a user of the first.
func Compare(before, after Shape) (changed bool, breaking []string) {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		old := before[name]
		now, kept := after[name]
		switch {
		case !kept:
			breaking = append(breaking, name+" was removed")
		case old.signature != now.signature:
			breaking = append(breaking, fmt.Sprintf("%s changed from %s to %s", name, old.signature, now.signature))
		default:
			breaking = append(breaking, breakingMembers(name, old.members, now.members)...)
		}
	}
	same := maps.EqualFunc(before, after, func(a, b definition) bool { return a.signature == b.signature && maps.Equal(a.members, b.members) })
	return !same, breaking
}

func breakingMembers(owner string, before, after map[string]member) (breaking []string) {
	note := func(name, format string, args ...any) {
		breaking = append(breaking, owner+"."+name+" was "+fmt.Sprintf(format, args...))
	}
	added := map[int32]string{}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if _, had := before[name]; !had {
			if added[after[name].number] = name; after[name].label == required {
				note(name, "added as required")
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		old := before[name]
		switch now, kept := after[name]; {
		case !kept && added[old.number] != "":
			note(name, "renamed to %s", added[old.number])
		case !kept:
			note(name, "removed")
		case old.number != now.number:
			note(name, "renumbered from %d to %d", old.number, now.number)
		case old.of != now.of:
			note(name, "retyped from %s to %s", old.of, now.of)
		case old.label != now.label:
			note(name, "relabelled from %s to %s", old.label, now.label)
		}
	}
	return breaking
}
