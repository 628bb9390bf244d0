package protobuf

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func shapeOf(t require.TestingT, text, method string) Shape {
	file, err := Parse("a.proto", "syntax = \"proto3\"; package p;\n"+text)
	require.NoError(t, err)
	return ShapeOf([]*File{file}, method)
}

func TestBreakingEdits(t *testing.T) {
	const before = `service S { rpc Get(In) returns (Out); }
		message In { string id = 1; }
		message Out { Line line = 1; map<string, int32> counts = 2; message Line { State state = 1; Out parent = 2; } }
		enum State { NEW = 0; PAID = 1; }
		message Apart { bool flag = 1; }`
	for _, c := range [][3]string{
		{"string id = 1;", "", "p.In.id was removed"},
		{"id = 1", "id = 2", "p.In.id was renumbered from 1 to 2"},
		{"string id", "bytes id", "p.In.id was retyped from string to bytes"},
		{"string id", "string key", "p.In.id was renamed to key"},
		{"string id", "repeated string id", "p.In.id was relabelled from singular to repeated"},
		{"string id = 1;", "oneof by { string id = 1; }", "p.In.id was relabelled from singular to part of oneof by"},
		{"int32>", "int64>", "p.Out.CountsEntry.value was retyped from int32 to int64"},
		{"PAID = 1;", "", "p.State.PAID was removed"},
		{"PAID", "DONE", "p.State.PAID was renamed to DONE"},
		{"(Out)", "(stream Out)", "p.S/Get changed from (p.In) returns (p.Out) to (p.In) returns (stream p.Out)"},
		{"bool flag = 1;", "", ""},
		{"State state", ".p.State state", ""},
	} {
		changed, breaking := Compare(shapeOf(t, before, "p.S/Get"), shapeOf(t, strings.Replace(before, c[0], c[1], 1), "p.S/Get"))
		assert.Equal(t, c[2], strings.Join(breaking, "; "))
		assert.Equal(t, c[2] != "", changed, c[1])
	}
}

func TestOnlyRemovingAFieldBreaksWhateverTheOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var fields []string
		for i, of := range rapid.SliceOfN(rapid.SampledFrom([]string{"string", "repeated int32", "optional bool", "M", "map<string, M>"}), 2, 8).Draw(t, "types") {
			fields = append(fields, fmt.Sprintf("%s f%d = %[2]d;", of, i+1))
		}
		shape := func(fields []string) Shape { return shapeOf(t, "message M {"+strings.Join(fields, "\n")+"}", "") }
		shuffled := rapid.Permutation(fields).Draw(t, "order")
		changed, _ := Compare(shape(fields), shape(shuffled))
		require.False(t, changed)
		changed, breaking := Compare(shape(shuffled[1:]), shape(fields))
		require.True(t, changed)
		require.Empty(t, breaking)
		_, breaking = Compare(shape(fields), shape(shuffled[1:]))
		require.NotEmpty(t, breaking)
	})
}

func FuzzAFileDoesNotDifferFromItself(f *testing.F) {
	f.Add(`syntax = "proto3"; package a.b; import "c.proto"; option go_package = "x;y"; option (o) = {a: <b: [1]>};
message A { message B { optional A a = 1; } oneof c { B b = 2; } map<string, .a.b.E> m = 3; } enum E { X = 0; } service S { rpc M(stream A) returns (A.B); }`)
	f.Add(`syntax = "proto2"; message A { required group G = 1 { repeated int32 n = 2; } extensions 5 to max; } extend A { optional bool x = 5; }`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("a.proto", text)
		if err != nil {
			return
		}
		for _, method := range append(file.Methods, Mention{Line: 1}) {
			require.True(t, 1 <= method.Line && method.Line <= strings.Count(text, "\n")+1)
			changed, breaking := Compare(ShapeOf([]*File{file}, method.Name), ShapeOf([]*File{file}, method.Name))
			require.False(t, changed || breaking != nil)
		}
	})
}
