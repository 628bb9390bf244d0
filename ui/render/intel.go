package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bcode/messages"
)

// Symbols gives a line for each, with its text below if it has any. It names repositories only if there are several.
func Symbols(symbols []messages.Symbol) string {
	several := slices.ContainsFunc(symbols, func(s messages.Symbol) bool { return s.Repo != symbols[0].Repo })
	var rows [][]string
	for _, s := range symbols {
		row := []string{s.FullName(), s.Kind, fmt.Sprintf("%s:%d", s.File, s.Line)}
		if several {
			row = append(row, s.Repo)
		}
		row = append(row, link(s))
		for i, cell := range row {
			row[i] = messages.Brief(cell, widestCell)
		}
		rows = append(rows, row)
	}
	var text strings.Builder
	for i, line := range Columns(rows) {
		text.WriteString(line + "\n")
		if s := symbols[i]; s.Text != "" {
			text.WriteString(strings.TrimSuffix(s.Text, "\n") + "\n\n")
		} else if s.Signature != "" {
			text.WriteString(indent(s.Signature))
		}
	}
	return text.String()
}

func link(s messages.Symbol) (text string) {
	switch s.Relation {
	case messages.Caller:
		text = fmt.Sprintf("calls %s at line %d", s.Via, s.CallLine)
	case messages.Callee:
		text = "called by " + s.Via
	case messages.Changed:
		text = "changed"
	}
	if s.Guess {
		text += " (guess)"
	}
	return text
}

func IndexReports(reports []messages.IndexReport) string {
	const mostNamed = 5
	return Table("REPOSITORY,FILES,PARSED NOW,SYMBOLS", reports, func(r messages.IndexReport) (cells, under []string) {
		var skipped []string
		for _, why := range slices.Sorted(maps.Keys(r.Skipped)) {
			skipped = append(skipped, fmt.Sprint(r.Skipped[why], " ", why))
		}
		if skipped != nil {
			under = append(under, "skipped: "+strings.Join(skipped, ", "))
		}
		if len(r.Broken) > 0 {
			under = append(under, fmt.Sprintf("%d with syntax errors, such as %s", len(r.Broken), strings.Join(r.Broken[:min(len(r.Broken), mostNamed)], ", ")))
		}
		return []string{r.Repo, fmt.Sprint(r.Files), fmt.Sprint(r.Parsed), fmt.Sprint(r.Symbols)}, append(under, r.Notes...)
	})
}

func Architectures(all []messages.Architecture) string {
	counts := func(p messages.Part) (cells, under []string) {
		if len(p.Imports) > 0 {
			under = []string{"imports " + strings.Join(p.Imports, ", ")}
		}
		return []string{p.Name, fmt.Sprint(p.Files), fmt.Sprint(p.Lines), fmt.Sprint(p.Symbols)}, under
	}
	var parts []string
	for _, a := range all {
		parts = append(parts, "Repository "+a.Repo+"\n", Table("LANGUAGE,FILES,LINES,SYMBOLS", a.Languages, counts), Table("FOLDER,FILES,LINES,SYMBOLS", a.Folders, counts))
		if len(a.EntryPoints) > 0 {
			parts = append(parts, "Entry points\n"+Symbols(a.EntryPoints))
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}
