package contracts

import (
	"slices"
	"strings"

	"bcode/actors/kit/lazy"
	"bcode/messages"
)

const sqlName = "((?:[\\w\"`\\[\\]]+\\.)*[\"`\\[]?[A-Za-z_]\\w*[\"`\\]]?[(" + hole + "]?)"

var (
	sqlVerbs = []string{"select", "insert", "update", "delete", "create", "with"}
	// sqlStatement tells a query from a sentence such as "select one from the list".
	sqlStatement = lazy.Regexp(`(?s)^\s*(SELECT\s.*\bFROM\s|WITH\s.*\bAS\s*\(|(?i:insert\s+(or\s+\w+\s+)?into\s+\S+\s*(\(|values|select)|update\s+\S+\s+set\s.*=|` +
		`delete\s+from\s+\S+\s*(where\s|;|$)|create\s+table\s.*\(|select\s.*\bfrom\s+\S+\s*(;|$|(\w+\s+)?(where|join|left|inner|order|group|limit)\s)))`)
	sqlNoise   = lazy.Regexp(`(?is)--[^\n]*|/\*.*?\*/|'[^']*'|\b(extract|substring|trim)\s*\([^()]*\)|\b(distinct\s+from|(for|do|on|key)\s+update)\b`)
	sqlCreates = lazy.Regexp(`(?i)\bcreate\s+(?:or\s+replace\s+)?(?:unlogged\s+|materialized\s+)?(?:table|view)\s+(?:if\s+not\s+exists\s+)?` + sqlName)
	sqlUses    = lazy.Regexp(`(?i)\b(?:from|join)\s+` + sqlName + `|\b(?:into|update)\s+` + sqlName)
	sqlAliases = lazy.Regexp(`(?i)(\w+)\s+as\s*\(`)
)

// maybeSQL takes any string of a program.
func (f *finder) maybeSQL(v value, line int) {
	text := strings.TrimSpace(v.text)
	startsWith := func(verb string) bool { return len(text) > len(verb) && strings.EqualFold(text[:len(verb)], verb) }
	if slices.ContainsFunc(sqlVerbs, startsWith) && sqlStatement.In(text) {
		f.sql(text, v.confidence, func(int) int { return line })
	}
}

func (f *finder) sql(text string, confidence messages.Confidence, lineAt func(offset int) int) {
	text = sqlNoise().ReplaceAllStringFunc(text, func(noise string) string { return strings.Repeat(" ", len(noise)) })
	skipped := map[string]bool{"lateral": true, "only": true, "on": true, "of": true}
	each(sqlAliases, text, func(name string, _ int) { skipped[strings.ToLower(name)] = true })
	add := func(kind messages.EndpointKind, written string, offset int) {
		table := strings.ToLower(strings.Trim(written[strings.LastIndex(written, ".")+1:], "\"`[]("))
		// After FROM or JOIN, a name with a bracket is a function.
		before := strings.ToLower(strings.TrimSpace(text[max(offset-16, 0):offset]))
		isCall := strings.HasSuffix(written, "(") && (strings.HasSuffix(before, "from") || strings.HasSuffix(before, "join"))
		if !isCall && !strings.Contains(table, hole) && (kind == messages.SQLTable || !skipped[table]) {
			f.add(kind, table, confidence, lineAt(offset))
		}
	}
	each(sqlCreates, text, func(name string, offset int) { add(messages.SQLTable, name, offset) })
	each(sqlUses, text, func(name string, offset int) { add(messages.SQLQuery, name, offset) })
}
