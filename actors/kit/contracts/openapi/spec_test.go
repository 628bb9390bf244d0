package openapi

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	yaml "github.com/pb33f/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const (
	document = `openapi: 3.0.3
paths:
  /orders:
    post:
      parameters: [{$ref: "#/components/parameters/Limit"}]
      requestBody: {content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: string}, note: {type: string}}}}}}
      responses:
        200: {description: Done, content: {application/json: {schema: {$ref: "order.yaml"}}}}
components:
  parameters:
    Limit: {name: limit, in: query, required: false, schema: {type: integer}}
  schemas:
    Apart: {type: boolean}
`
	order = `type: object
required: [total]
properties:
  total: {type: number}
  description: {type: string, title: Text}
  parent: {$ref: "order.yaml"}
`
)

func shapeOf(t *testing.T, old, with string) (Shape, error) {
	spec, err := Parse("api/openapi.yaml", strings.Replace(document, old, with, 1), func(name string) (string, error) {
		assert.Equal(t, "api/order.yaml", name)
		return strings.Replace(order, old, with, 1), nil
	})
	require.NoError(t, err)
	return spec.Shape(spec.Operations[0])
}

func TestBreakingEdits(t *testing.T) {
	before, err := shapeOf(t, "", "")
	require.NoError(t, err)
	for _, c := range []struct {
		old, with       string
		changed, breaks bool
	}{
		{"Done", "Made", false, false},
		{"title: Text", "title: Words", false, false},
		{"type: boolean", "type: string", false, false},
		{"name: limit, in: query", "in: query, name: limit", false, false},
		{"  parent:", "  paid: {type: boolean}\n  parent:", true, false},
		{"note: {type: string}", "note: {type: string}, gift: {type: boolean}", true, false},
		{"parameters: [", "parameters: [{name: page, in: query, schema: {type: integer}}, ", true, false},
		{"        200:", "        404: {description: None}\n        200:", true, false},
		{"parameters: [", "parameters: [{name: page, in: query, required: true, schema: {type: integer}}, ", true, true},
		{"required: false", "required: true", true, true},
		{"required: [id]", "required: [id, note]", true, true},
		{"type: number", "type: string", true, true},
		{"  total: {type: number}\n", "", true, true},
		{"  description: {type: string, title: Text}\n", "", true, true},
	} {
		after, err := shapeOf(t, c.old, c.with)
		require.NoError(t, err)
		breaking, err := Breaking(before, after)
		require.NoError(t, err)
		assert.Equal(t, c.changed, before != after, "%+v", c)
		assert.Equal(t, c.breaks, len(breaking) > 0, "%+v: %q", c, breaking)
	}
}

func TestReferencesStayInTheRepository(t *testing.T) {
	for _, ref := range []string{"../../order.yaml", "%2e%2e/%2e%2e/order.yaml", "/order.yaml", "file:///order.yaml", "https://example.invalid/order.yaml", "//example.invalid/a"} {
		shape, err := shapeOf(t, "order.yaml", ref)
		require.NoError(t, err)
		assert.NotContains(t, shape, "$ref", ref)
	}
	_, err := shapeOf(t, "parameters/Limit", "parameters/Gone")
	assert.ErrorContains(t, err, `"#/components/parameters/Gone": there is nothing there`)
	_, err = shapeOf(t, "schema: {type: integer}", "schema: &a {allOf: [*a, *a]}")
	assert.ErrorContains(t, err, "nests deeper")
}

func TestWithoutCutsOneOperation(t *testing.T) {
	type operation struct {
		Summary string `json:"summary"`
	}
	names := func(text string) (spec *Spec, all []string) {
		spec, err := Parse("a", text, nil)
		require.NoError(t, err, text)
		for _, o := range spec.Operations {
			all = append(all, fmt.Sprint(o.Method, o.Path))
		}
		return spec, all
	}
	rapid.Check(t, func(t *rapid.T) {
		operations := rapid.Custom(func(t *rapid.T) operation {
			return operation{rapid.StringMatching(`[é{}",#' \n]{0,5}`).Draw(t, "summary")}
		})
		var whole struct {
			Paths map[string]map[string]operation `json:"paths"`
		}
		whole.Paths = rapid.MapOfN(rapid.StringMatching(`/[aé](/\{id\})?`), rapid.MapOfN(rapid.SampledFrom(methods), operations, 1, 3), 1, 3).Draw(t, "paths")
		compact, _ := json.Marshal(whole)
		indented, _ := json.MarshalIndent(whole, "", "\t")
		block, _ := yaml.Marshal(whole)
		for _, text := range [][]byte{compact, indented, block} {
			spec, before := names(string(text))
			i := rapid.IntRange(0, len(before)-1).Draw(t, "cut")
			_, cut := spec.Without(spec.Operations[i])
			_, after := names(cut)
			require.ElementsMatch(t, slices.Delete(before, i, i+1), after, cut)
			require.Equal(t, json.Valid(text), json.Valid([]byte(cut)), cut)
		}
	})
}

func FuzzAnOperationCanBeCutOutAndCompared(f *testing.F) {
	for _, seed := range []string{
		document, `{"swagger": "2.0", "paths": {"/a": {"get": {}, "put": {"x": "é}"}}, "/b": {"$ref": "#/paths/~1a"}}}`,
		"openapi: 3.0.0\nx: &a {get: {}, put: {}}\npaths:\n  /a: *a\n  /b:\n    <<: *a\n", "openapi: 3.0.0\nx: \"\u2028\"\r\rpaths: {/a: {get: {}, put: {}}}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := Parse("api.yaml", text, func(string) (string, error) { return "type: object", nil })
		if err != nil {
			return
		}
		for _, operation := range spec.Operations[:min(len(spec.Operations), 4)] {
			_, rest := spec.Without(operation)
			require.LessOrEqual(t, len(rest), len(text))
			if shape, err := spec.Shape(operation); err == nil {
				breaking, _ := Breaking(shape, shape)
				require.Empty(t, breaking)
			}
		}
	})
}
