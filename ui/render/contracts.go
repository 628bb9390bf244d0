package render

import (
	"fmt"
	"strings"
	"time"

	"bcode/messages"
)

func Endpoints(all []messages.ServiceEndpoint) string {
	return Table("KIND,NAME,CONFIDENCE,WHERE", all, func(e messages.ServiceEndpoint) (_, _ []string) {
		return []string{string(e.Kind), e.Name, string(e.Confidence), e.Where()}, nil
	})
}

func Links(all []messages.Link) string {
	return Table("KIND,CONTRACT,CONFIDENCE,DEPENDENT,PROVIDER", all, func(l messages.Link) (_, _ []string) {
		confidence := string(l.Confidence)
		if l.Ambiguous {
			confidence += ", ambiguous"
		}
		return []string{string(l.Kind), l.Contract, confidence, l.Dependent.Where(), l.Provider.Where()}, nil
	})
}

// Compatibility opens with the overall result. It shows a failed command's output only the first time.
func Compatibility(report messages.Compatibility) string {
	var out strings.Builder
	fmt.Fprintf(&out, "Compatibility: %s", strings.ToUpper(string(report.Result)))
	if len(report.Links) == 0 {
		out.WriteString(" (the change affects no link between repositories)\n")
	} else {
		fmt.Fprintf(&out, " (%d broken, %d untested, %d compatible)\n", report.Count(messages.Broken), report.Count(messages.Untested), report.Count(messages.Compatible))
	}
	if report.Stale {
		out.WriteString("STALE: a repository has moved on since this was checked.\n")
	}
	shown := map[string]bool{"": true}
	for _, link := range report.Links {
		line := func(label, text string) { fmt.Fprintf(&out, "  %-10s %s\n", label+":", messages.Brief(text, 600)) }
		fmt.Fprintf(&out, "\n%s  %s  %s\n", link.Result, link.Kind, messages.Brief(link.Contract, widestCell))
		line("dependent", link.Dependent.Where())
		line("provider", link.Provider.Where())
		line("reason", link.Reason)
		for _, gap := range link.Gaps {
			line("gap", string(gap))
		}
		for _, edit := range link.Breaking {
			line("breaking", edit)
		}
		for _, run := range link.Runs {
			line(string(run.Result), fmt.Sprintf("%s (in %s, against %s, %s)", run.Command, run.Repo, run.Against, Span(time.Duration(run.Seconds*float64(time.Second)))))
			if !shown[run.Output] {
				shown[run.Output] = true
				out.WriteString(indent(indent(run.Output)))
			}
		}
	}
	return out.String()
}
